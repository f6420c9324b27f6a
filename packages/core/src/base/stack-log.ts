import { LRUCache } from 'lru-cache';
import type { Logger } from './logger.js';

const MOST_REMEMBERED = 100;

/** Logs the stack of an internal error once, however many objects and retries run into it. */
export class StackLog {
  readonly #logged = new LRUCache<string, true>({ max: MOST_REMEMBERED });

  once(log: Logger, stack: string): void {
    // The message may name the object, so only the frames identify the bug.
    const frames = stack.slice(Math.max(stack.search(/^\s+at /m), 0));
    if (this.#logged.get(frames)) return;
    this.#logged.set(frames, true);
    log.error('Internal error', { stack });
  }
}
