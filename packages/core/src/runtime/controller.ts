import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { withDeadline, type Cancel, type Clock } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import type { Logger } from '../base/logger.js';
import type { Random } from '../base/random.js';
import type { KubeObject, ObjectMeta } from '../kube/objects.js';
import type { WatchCache } from '../kube/watch-cache.js';
import type { Metrics } from './metrics.js';
import { Queue } from './queue.js';
import type { Watch } from './watches.js';

/** When the object needs its next pass, unless it changes first. */
export type Action =
  | { readonly type: 'done' }
  | { readonly type: 'requeue'; readonly afterMs: number }
  | { readonly type: 'retry'; readonly atLeastMs?: number };

/** One turn of a reconciler at one object. */
export interface Pass<T> {
  readonly key: string;
  /** Shared with the cache: never change it. */
  readonly object: T;
  /** The object has not changed since the controller started. */
  readonly isAsAtStart: boolean;
  readonly log: Logger;
  /** Aborts when the pass has run too long. Shutdown lets a pass finish. */
  readonly signal: AbortSignal;
  /** Declares the result of a write, so that it causes no pass and the next one starts from it. */
  wrote(object: T): void;
  /** The object as the API server has it now. The cache learns from the answer. */
  readLive(): Promise<T | undefined>;
  /** Asks for another pass. It may be kept and called at any time. */
  readonly wake: () => void;
  /** Like `wake`, but the pass goes behind those of objects that have changed. */
  readonly wakeLater: () => void;
}

/** Brings one object into line, and says when to look again. */
export interface Reconciler<T> {
  /** A rejection is logged, and retried with backoff. */
  reconcile(pass: Pass<T>): Promise<Action>;
  /** The object has left the cache, or another has taken its name. */
  forget?(key: string): void;
  /** Objects whose passes can be held up together, such as those of one account. Lanes share the workers fairly. Default: one lane. */
  laneOf?(object: T): string;
  /** Whether the object shows that work is owed to it, so that at a start it goes first. Default: false. */
  isUnfinished?(object: T): boolean;
}

/** What a `Controller` works with. */
export interface ControllerServices {
  readonly clock: Clock;
  readonly random: Random;
  readonly log: Logger;
  readonly metrics: Metrics;
}

/** What a `Controller` runs, and over which objects. */
export interface ControllerOptions<T extends KubeObject> {
  readonly name: string;
  readonly cache: WatchCache<T>;
  readonly reconciler: Reconciler<T>;
  readonly concurrency: number;
  readonly watches?: readonly Watch[];
  /** Default: every object. One that is not selected counts as gone. */
  readonly selects?: (object: T) => boolean;
}

type Version = Pick<ObjectMeta, 'uid' | 'resourceVersion'>;

const RESYNC_MS = 10 * 60_000;
const PASS_DEADLINE_MS = 3 * 60_000;

/** Runs a reconciler over a cache's objects: one pass per key at a time, and many keys at once. */
export class Controller<T extends KubeObject> {
  readonly #options: ControllerOptions<T>;
  readonly #services: ControllerServices;
  readonly #queue: Queue;
  /** The newest version of each object that a pass has read or written. */
  readonly #handled = new Map<string, Version>();
  #atStart = new WeakSet<T>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #subscriptions: Cancel[] = [];
  #cancelResync?: Cancel;
  #started = false;
  #passes = 0;

  constructor(options: ControllerOptions<T>, services: ControllerServices) {
    this.#options = options;
    this.#services = services;
    this.#queue = new Queue(services.clock, services.random, {
      limit: options.concurrency,
      laneOf: (key) => this.#ask(key, (object) => options.reconciler.laneOf?.(object)) ?? '',
      onReady: () => this.#dispatch(),
    });
  }

  get isIdle(): boolean {
    return this.#running.size + this.#queue.depth === 0;
  }

  /** Objects that are already cached go behind any that change from now on, unless they are unfinished. */
  start(): void {
    const { cache, reconciler, watches = [] } = this.#options;
    this.#subscriptions.push(
      cache.onChange(({ key, isRollback }) => {
        // After a rollback, a version that was handled may stand for other content.
        if (isRollback && this.#handled.has(key)) this.#queue.add(key);
        else this.#addIfChanged(key);
      }),
      ...watches.map((watch) => watch((key) => this.#queue.add(key))),
    );
    this.#services.metrics.introduce(this.#options.name);
    this.#atStart = new WeakSet(cache.values());
    for (const key of cache.keys()) {
      if (this.#ask(key, (object) => reconciler.isUnfinished?.(object))) this.#queue.add(key);
    }
    this.#resync();
    this.#started = true;
    this.#dispatch();
  }

  /** Starts no more passes, and resolves when those in flight have finished. */
  async stop(): Promise<void> {
    this.#queue.close();
    this.#cancelResync?.();
    for (const cancel of this.#subscriptions) cancel();
    await Promise.all(this.#running.values());
  }

  #resync(): void {
    for (const key of this.#options.cache.keys()) this.#queue.add(key, 'resync');
    this.#cancelResync = this.#services.clock.after(RESYNC_MS, () => this.#resync());
  }

  #addIfChanged(key: string): void {
    // The watch can outrun the reply to our own write, so a running pass is judged when it ends.
    if (this.#running.has(key)) return;
    const cached = this.#selected(key)?.metadata.resourceVersion;
    if (cached !== this.#handled.get(key)?.resourceVersion) this.#queue.add(key);
  }

  #dispatch(): void {
    while (this.#started) {
      const key = this.#queue.take();
      if (key === undefined) break;
      this.#services.metrics.queueLatency.observe(
        { controller: this.#options.name },
        this.#queue.takeLatencyMs(key) / 1000,
      );
      const pass = withDeadline(this.#services.clock, PASS_DEADLINE_MS, async (signal) => {
        // Passes that need no I/O would otherwise starve watches, probes and the lease.
        await yieldToEventLoop();
        this.#schedule(key, await this.#runPass(key, signal));
        this.#running.delete(key);
        this.#addIfChanged(key);
        this.#queue.finish(key);
        this.#dispatch();
      });
      this.#running.set(key, pass);
    }
    this.#services.metrics.queueDepth.set({ controller: this.#options.name }, this.#queue.depth);
  }

  async #runPass(key: string, signal: AbortSignal): Promise<Action> {
    const { name: controller, cache, reconciler } = this.#options;
    const log = this.#services.log.child({ controller, object: key, pass: ++this.#passes });
    const stopTimer = this.#services.metrics.passDuration.startTimer({ controller });
    let latest: T | undefined;
    const wrote = (object: T): void => {
      cache.remember(object, latest);
      latest = object;
      this.#handled.set(key, versionOf(object));
    };
    try {
      const object = this.#begin(key);
      latest = object;
      const action: Action = object
        ? await reconciler.reconcile({
            key,
            object,
            isAsAtStart: this.#atStart.has(object),
            log,
            signal,
            wrote,
            readLive: () => cache.readLive(object.metadata, { signal }),
            ...this.#wakers(key),
          })
        : { type: 'done' };
      stopTimer({ outcome: action.type });
      return action;
    } catch (error) {
      stopTimer({ outcome: 'error' });
      log.error('Pass failed', { error: messageOf(error) });
      return { type: 'retry' };
    }
  }

  #selected(key: string): T | undefined {
    const { cache, selects } = this.#options;
    const object = cache.get(key);
    return object && selects?.(object) === false ? undefined : object;
  }

  #begin(key: string): T | undefined {
    const object = this.#selected(key);
    const previous = this.#handled.get(key);
    if (object) this.#handled.set(key, versionOf(object));
    else this.#handled.delete(key);
    if (previous && previous.uid !== object?.metadata.uid) {
      this.#queue.resetBackoff(key);
      this.#options.reconciler.forget?.(key);
    }
    return object;
  }

  /** Made apart from the pass, so that keeping one keeps nothing else alive. */
  #wakers(key: string): Pick<Pass<T>, 'wake' | 'wakeLater'> {
    return { wake: () => this.#queue.add(key), wakeLater: () => this.#queue.add(key, 'followUp') };
  }

  /** Only the order of passes rests on the answer, so an object that makes it throw still gets its pass. */
  #ask<Answer>(key: string, question: (object: T) => Answer): Answer | undefined {
    try {
      const object = this.#options.cache.get(key);
      return object && question(object);
    } catch (error) {
      this.#services.log.error('Cannot place the object in the queue', {
        object: key,
        error: messageOf(error),
      });
      return undefined;
    }
  }

  #schedule(key: string, action: Action): void {
    if (action.type === 'retry') {
      this.#queue.addWithBackoff(key, action.atLeastMs);
      return;
    }
    this.#queue.resetBackoff(key);
    if (action.type === 'requeue') this.#queue.addAfter(key, action.afterMs);
  }
}

function versionOf({ metadata: { uid, resourceVersion } }: KubeObject): Version {
  return { uid, resourceVersion };
}
