import { LRUCache } from 'lru-cache';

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
  /** When each of its keys went out, oldest first. */
  readonly out: Map<string, number>;
}

/** A lane with a key that is out for this long is slow, and may be hanging. */
export const SLOW_MS = 500;
/** Spans the backoff between two calls that hang, so that the second is not waited for again. */
const STAYS_SLOW_MS = 5 * 60_000;
const MOST_REMEMBERED = 10_000;

/**
 * Decides which waiting key is next. Keys of one lane, such as a cloud account, go in order, and
 * lanes take turns. A key goes out while fewer than `limit` are. So that lanes which hang hold up
 * no other, a key also goes out beyond the limit:
 *
 * - if its lane has less than an equal share, up to twice the limit in all;
 * - if its lane has none out, unless the workers are fairly spread over lanes that are not slow.
 *
 * So at most twice the limit are out, plus one for each lane.
 */
export class Lanes {
  readonly #limit: number;
  /** Those with a key that waits or is out. */
  readonly #lanes = new Map<string, Lane>();
  /** The lanes that have keys waiting, in the order of their turns. */
  readonly #turns: Readonly<Record<Priority, Set<Lane>>> = perPriority();
  readonly #waiting = new Map<string, { readonly lane: Lane; readonly priority: Priority }>();
  readonly #out = new Map<string, Lane>();
  /** Those with a key out. */
  readonly #busy = new Set<Lane>();
  readonly #slowUntil = new LRUCache<string, number>({ max: MOST_REMEMBERED });
  readonly #now: () => number;

  /** `now` gives monotonic milliseconds. */
  constructor(limit: number, now: () => number = () => 0) {
    this.#limit = limit;
    this.#now = now;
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

  /** Whether a key that has to wait now may go once another lane has become slow. */
  get isContended(): boolean {
    return this.#waiting.size > 0 && this.#lanes.size > this.#busy.size;
  }

  take(): string | undefined {
    if (this.#waiting.size === 0) return undefined;
    const mayGo = this.#admission();
    for (const priority of PRIORITIES) {
      for (const lane of this.#turns[priority]) {
        const [key] = mayGo(lane) ? lane.waiting[priority] : [];
        if (key === undefined) continue;
        this.#leave(key, lane, priority);
        if (this.#turns[priority].delete(lane)) this.#turns[priority].add(lane);
        lane.out.set(key, this.#now());
        this.#busy.add(lane);
        this.#out.set(key, lane);
        return key;
      }
    }
    return undefined;
  }

  finish(key: string): void {
    const lane = this.#out.get(key);
    if (!lane) return;
    const now = this.#now();
    if (now - (lane.out.get(key) ?? now) >= SLOW_MS) {
      this.#slowUntil.set(lane.name, now + STAYS_SLOW_MS);
    }
    this.#out.delete(key);
    lane.out.delete(key);
    if (lane.out.size > 0) return;
    this.#busy.delete(lane);
    if (PRIORITIES.every((each) => lane.waiting[each].size === 0)) this.#lanes.delete(lane.name);
  }

  dropWaiting(): void {
    for (const [key, { lane, priority }] of this.#waiting) this.#leave(key, lane, priority);
  }

  /** Which lanes may send a key out now. */
  #admission(): (lane: Lane) => boolean {
    if (this.#out.size < this.#limit) return () => true;
    const share = this.#out.size < 2 * this.#limit ? this.#limit / this.#lanes.size : 0;
    const now = this.#now();
    const slow = [...this.#busy].filter((lane) => this.#isSlow(lane, now)).length;
    // Each slow lane also makes room for one more, so that many that hang at once are found quickly.
    const hasRoom = this.#busy.size - slow < this.#limit + slow;
    return ({ out }) => (out.size === 0 ? hasRoom : out.size + 1 <= share);
  }

  #isSlow({ name, out }: Lane, now: number): boolean {
    const [oldest = now] = out.values();
    return now - oldest >= SLOW_MS || now < (this.#slowUntil.peek(name) ?? -Infinity);
  }

  #named(name: string): Lane {
    const lane = this.#lanes.get(name) ?? {
      name,
      waiting: perPriority<string>(),
      out: new Map<string, number>(),
    };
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
