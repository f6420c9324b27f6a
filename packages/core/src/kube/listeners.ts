import type { Cancel } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import type { Logger } from '../base/logger.js';
import type { Change } from './store.js';

/** Hears that a listener has thrown, and for which object. One that was deleted is not given. */
export type ErrorHandler<T> = (error: unknown, object: T | undefined) => void;

interface Subscription<T> {
  readonly listener: (change: Change<T>) => void;
  readonly onError: ErrorHandler<T> | undefined;
}

/** A cache's listeners. One that throws affects no other. */
export class Listeners<T> {
  readonly #subscriptions = new Set<Subscription<T>>();
  /** Indexes fill before any controller runs, so their errors wait here for a handler. */
  readonly #unhandled = new Map<string, { readonly error: unknown; readonly object: T }>();
  readonly #log: Logger;

  constructor(log: Logger) {
    this.#log = log;
  }

  add(listener: (change: Change<T>) => void, onError?: ErrorHandler<T>): Cancel {
    const subscription = { listener, onError };
    this.#subscriptions.add(subscription);
    if (onError) {
      for (const { error, object } of this.#unhandled.values()) onError(error, object);
      this.#unhandled.clear();
    }
    return () => this.#subscriptions.delete(subscription);
  }

  announce(change: Change<T> | undefined): void {
    if (!change) return;
    this.#unhandled.delete(change.key);
    for (const { listener, onError } of this.#subscriptions) {
      try {
        listener(change);
      } catch (error) {
        const handle = onError ?? [...this.#subscriptions].find((each) => each.onError)?.onError;
        if (handle) handle(error, change.after);
        else this.#keep(error, change);
      }
    }
  }

  #keep(error: unknown, { key, after }: Change<T>): void {
    this.#log.error('Watch listener failed', { object: key, error: messageOf(error) });
    if (after) this.#unhandled.set(key, { error, object: after });
  }
}
