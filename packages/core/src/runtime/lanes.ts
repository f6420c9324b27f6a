/**
 * Served in this order. A `followUp` continues work that nobody is waiting for, and a `resync`
 * only makes sure that nothing was missed.
 */
export type Priority = (typeof PRIORITIES)[number];

const PRIORITIES = ['change', 'followUp', 'resync'] as const;

export function moreUrgent(a: Priority, b: Priority | undefined): Priority {
  return b && PRIORITIES.indexOf(b) < PRIORITIES.indexOf(a) ? b : a;
}

interface Lane {
  readonly name: string;
  readonly waiting: Readonly<Record<Priority, Set<string>>>;
  out: number;
}

/**
 * Decides which waiting key is next. Keys of one lane, such as a cloud account, go in order, and
 * lanes take turns. A key goes out while fewer than `limit` are. Up to twice as many may be, for
 * lanes with less than an equal share, so a lane that hangs with every worker holds up no other.
 */
export class Lanes {
  readonly #limit: number;
  /** Those with a key that waits or is out. */
  readonly #lanes = new Map<string, Lane>();
  /** The lanes that have keys waiting, in the order of their turns. */
  readonly #turns: Readonly<Record<Priority, Set<Lane>>> = perPriority();
  readonly #waiting = new Map<string, { readonly lane: Lane; readonly priority: Priority }>();
  readonly #out = new Map<string, Lane>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  get waiting(): number {
    return this.#waiting.size;
  }

  /** A key that waits already keeps its place, unless this is more urgent. */
  add(key: string, priority: Priority, laneOf: (key: string) => string): void {
    const place = this.#waiting.get(key);
    if (place) {
      if (moreUrgent(priority, place.priority) === place.priority) return;
      this.#leave(key, place.lane, place.priority);
    }
    const lane = place?.lane ?? this.#named(laneOf(key));
    lane.waiting[priority].add(key);
    this.#turns[priority].add(lane);
    this.#waiting.set(key, { lane, priority });
  }

  take(): string | undefined {
    if (this.#out.size >= 2 * this.#limit) return undefined;
    const share =
      this.#out.size < this.#limit ? Infinity : Math.max(this.#limit / this.#lanes.size, 1);
    for (const priority of PRIORITIES) {
      for (const lane of this.#turns[priority]) {
        const [key] = lane.out + 1 <= share ? lane.waiting[priority] : [];
        if (key === undefined) continue;
        this.#leave(key, lane, priority);
        if (this.#turns[priority].delete(lane)) this.#turns[priority].add(lane);
        lane.out += 1;
        this.#out.set(key, lane);
        return key;
      }
    }
    return undefined;
  }

  finish(key: string): void {
    const lane = this.#out.get(key);
    if (!lane) return;
    this.#out.delete(key);
    lane.out -= 1;
    const isIdle = lane.out === 0 && PRIORITIES.every((each) => lane.waiting[each].size === 0);
    if (isIdle) this.#lanes.delete(lane.name);
  }

  dropWaiting(): void {
    for (const [key, { lane, priority }] of this.#waiting) this.#leave(key, lane, priority);
  }

  #named(name: string): Lane {
    const lane = this.#lanes.get(name) ?? { name, waiting: perPriority<string>(), out: 0 };
    this.#lanes.set(name, lane);
    return lane;
  }

  #leave(key: string, lane: Lane, priority: Priority): void {
    this.#waiting.delete(key);
    lane.waiting[priority].delete(key);
    if (lane.waiting[priority].size === 0) this.#turns[priority].delete(lane);
  }
}

function perPriority<T>(): Record<Priority, Set<T>> {
  return { change: new Set(), followUp: new Set(), resync: new Set() };
}
