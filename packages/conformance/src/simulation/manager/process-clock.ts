import type { Cancel, Clock } from '@cloud-actuator/core';

/**
 * Time as one process lives it. Replies and watch events reach the process through this clock too,
 * so stopping it stops everything there, while what the process has sent travels on.
 */
export class ProcessClock implements Clock {
  readonly #world: Clock;
  #frozenUntil = 0;
  #pauses = 0;

  constructor(world: Clock) {
    this.#world = world;
  }

  get isRunning(): boolean {
    return this.now() >= this.#frozenUntil;
  }

  /** A call has passed its last check of the lease, and waits for the rate limiter. */
  get isAboutToSend(): boolean {
    return this.#pauses > 0;
  }

  /** What falls due meanwhile runs when the time is over. `Infinity` is a crash. */
  freeze(ms: number): void {
    this.#frozenUntil = Math.max(this.#frozenUntil, this.now() + ms);
  }

  now(): number {
    return this.#world.now();
  }

  after(ms: number, callback: () => void): Cancel {
    const fire = (): void => {
      if (this.isRunning) callback();
      else if (this.#frozenUntil < Infinity) {
        cancel = this.#world.after(this.#frozenUntil - this.now(), fire);
      }
    };
    let cancel = this.#world.after(ms, fire);
    return () => cancel();
  }

  deadline(ms: number, callback: () => void): Cancel {
    return this.after(ms, callback);
  }

  pause(ms: number, callback: () => void): Cancel {
    this.#pauses++;
    this.#world.after(ms, () => this.#pauses--);
    return this.after(ms, callback);
  }
}
