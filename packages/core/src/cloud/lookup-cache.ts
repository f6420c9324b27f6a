import { LRUCache } from 'lru-cache';
import { monotonicMs, type Clock } from '../base/clock.js';

interface Entry<T> {
  readonly answer: Promise<T>;
  expiresAt: number;
}

const MOST_ENTRIES = 1000;
/** Long enough that a fleet asks once, and short enough that a mended cause is soon noticed. */
const FAILURE_KEPT_MS = 5000;

/** Answers that many objects need and that seldom change, such as an image's id. */
export class LookupCache<T> {
  readonly #entries = new LRUCache<string, Entry<T>>({ max: MOST_ENTRIES });
  readonly #keptMs: number;
  readonly #clock: Clock;

  constructor(keptMs: number, clock: Clock) {
    this.#keptMs = keptMs;
    this.#clock = clock;
  }

  /** `question` is any JSON. Callers with the same one share a lookup, even while it is out. */
  get(question: unknown, lookUp: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(question);
    const known = this.#entries.get(key);
    if (known && monotonicMs(this.#clock) < known.expiresAt) return known.answer;
    const entry: Entry<T> = {
      answer: lookUp(),
      expiresAt: monotonicMs(this.#clock) + this.#keptMs,
    };
    entry.answer.catch(() => (entry.expiresAt = monotonicMs(this.#clock) + FAILURE_KEPT_MS));
    this.#entries.set(key, entry);
    return entry.answer;
  }
}
