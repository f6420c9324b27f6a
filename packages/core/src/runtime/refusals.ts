import { backoffDelay } from '../base/backoff.js';
import { monotonicMs, type Clock } from '../base/clock.js';
import type { Random } from '../base/random.js';
import type { KubeObject } from '../kube/objects.js';
import { RETRY } from './queue.js';

interface Streak {
  readonly count: number;
  readonly generation: number | undefined;
  readonly lastAt: number;
}

/** Longer than both the longest backoff and a resync, either of which would repeat a refusal that persists. */
const OVER_AFTER_MS = 15 * 60_000;

/**
 * Counts each object's refused passes. A pass that writes nothing does not end a streak: it shows
 * nothing about the refusal, and one that only asks for a shared list would reset the backoff.
 */
export class Refusals {
  readonly #streaks = new Map<string, Streak>();
  readonly #clock: Clock;
  readonly #random: Random;

  constructor(clock: Clock, random: Random) {
    this.#clock = clock;
    this.#random = random;
  }

  isInStreak(key: string): boolean {
    const lastAt = this.#streaks.get(key)?.lastAt ?? -Infinity;
    return monotonicMs(this.#clock) - lastAt < OVER_AFTER_MS;
  }

  /** Returns the delay until the next try. A new spec starts again from the shortest. */
  add(key: string, { metadata: { generation } }: KubeObject): number {
    const streak = this.isInStreak(key) ? this.#streaks.get(key) : undefined;
    const count = streak && streak.generation === generation ? streak.count + 1 : 1;
    this.#streaks.set(key, { count, generation, lastAt: monotonicMs(this.#clock) });
    return backoffDelay(RETRY, count, this.#random);
  }

  end(key: string): void {
    this.#streaks.delete(key);
  }
}
