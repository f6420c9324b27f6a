import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { isPromise } from 'node:util/types';
import { withDeadline, type Cancel, type Clock } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import type { Logger } from '../base/logger.js';
import type { Random } from '../base/random.js';
import { keyOf, type KubeObject, type ObjectMeta } from '../kube/objects.js';
import type { WatchCache } from '../kube/watch-cache.js';
import type { EventRecorder } from './events.js';
import type { Metrics } from './metrics.js';
import { Queue } from './queue.js';
import { Refusals } from './refusals.js';
import { classify } from './rejections.js';
import { Reporter } from './reporter.js';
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
  /**
   * A rejection is retried with backoff. The API server's refusal gives the object a `FailedWrite`
   * event, and only a change of the object cuts that backoff short. Any other error that is not the
   * network's or a `CloudError` gives it an `InternalError` event.
   */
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
  /** Without it, refused writes and internal errors are only logged and counted. */
  readonly events?: EventRecorder;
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

type Next = Action | { readonly type: 'hold'; readonly afterMs: number };
type Version = Pick<ObjectMeta, 'uid' | 'resourceVersion'>;

const RESYNC_MS = 10 * 60_000;
const PASS_DEADLINE_MS = 3 * 60_000;

/** Runs a reconciler over a cache's objects: one pass per key at a time, and many keys at once. */
export class Controller<T extends KubeObject> {
  readonly #options: ControllerOptions<T>;
  readonly #services: ControllerServices;
  readonly #queue: Queue;
  readonly #reporter: Reporter;
  readonly #refusals: Refusals;
  /** Those being written for errors outside a pass. */
  readonly #reports = new Set<Promise<void>>();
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
    this.#reporter = new Reporter(options.name, services);
    this.#refusals = new Refusals(services.clock, services.random);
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
    const report = this.#report.bind(this);
    const wake = (key: string): void => this.#queue.add(key);
    this.#subscriptions.push(
      cache.onChange(({ key, isRollback }) => {
        // After a rollback, a version that was handled may stand for other content.
        if (isRollback && this.#handled.has(key)) this.#queue.release(key);
        else this.#addIfChanged(key);
      }, report),
      ...watches.flatMap((watch) => this.#guarded(() => watch(wake, report)) ?? []),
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
    for (const cancel of this.#subscriptions) this.#guarded(cancel);
    await Promise.all(this.#running.values());
    await Promise.all(this.#reports);
  }

  #resync(): void {
    for (const key of this.#options.cache.keys()) this.#queue.add(key, 'resync');
    this.#cancelResync = this.#services.clock.after(RESYNC_MS, () => this.#resync());
  }

  #addIfChanged(key: string): void {
    // The watch can outrun the reply to our own write, so a running pass is judged when it ends.
    if (this.#running.has(key)) return;
    const version = this.#versionOwed(key);
    if (version !== this.#handled.get(key)?.resourceVersion) this.#queue.release(key);
  }

  #versionOwed(key: string): string | undefined {
    const { cache, selects } = this.#options;
    const object = cache.get(key);
    try {
      if (object && selects?.(object) === false) return undefined;
    } catch {
      // Its pass asks again, and reports the error.
    }
    return object?.metadata.resourceVersion;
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

  async #runPass(key: string, signal: AbortSignal): Promise<Next> {
    const { name: controller, cache, reconciler } = this.#options;
    const log = this.#services.log.child({ controller, object: key, pass: ++this.#passes });
    const stopTimer = this.#services.metrics.passDuration.startTimer({ controller });
    const cached = cache.get(key);
    let latest = cached;
    const wrote = (object: T): void => {
      cache.remember(object, latest);
      latest = object;
      this.#handled.set(key, versionOf(object));
    };
    try {
      const object = this.#begin(key, cached);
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
      // A missing or NaN delay would repeat the pass without a pause.
      if (action.type === 'requeue' && !(action.afterMs >= -Infinity)) {
        throw new TypeError('A requeue needs afterMs');
      }
      stopTimer({ outcome: action.type });
      if (latest !== cached) this.#refusals.end(key);
      return action;
    } catch (error) {
      stopTimer({ outcome: 'error' });
      return this.#afterRejection(key, error, latest, log);
    }
  }

  async #afterRejection(
    key: string,
    error: unknown,
    object: T | undefined,
    log: Logger,
  ): Promise<Next> {
    const rejection = classify(error);
    if (rejection === 'refusal' && object) {
      if (!this.#refusals.isInStreak(key)) this.#reporter.forgetRefusals(object);
      await this.#reporter.refusal(error, object, log);
      return { type: 'hold', afterMs: this.#refusals.add(key, object) };
    }
    if (rejection === 'bug') await this.#reporter.bug(error, object, log);
    else log.error('Pass failed', { error: messageOf(error) });
    return { type: 'retry' };
  }

  /** Returns the object if it is selected. If `selects` throws, so does this, and nothing is forgotten. */
  #begin(key: string, cached: T | undefined): T | undefined {
    const previous = this.#handled.get(key);
    const isReplaced = previous !== undefined && previous.uid !== cached?.metadata.uid;
    if (isReplaced) this.#forget(key);
    if (!cached) return undefined;
    this.#handled.set(key, versionOf(cached));
    if (this.#options.selects?.(cached) !== false) return cached;
    if (previous && !isReplaced) this.#forget(key);
    this.#handled.delete(key);
    return undefined;
  }

  #forget(key: string): void {
    this.#handled.delete(key);
    this.#queue.resetBackoff(key);
    this.#refusals.end(key);
    this.#guarded(() => this.#options.reconciler.forget?.(key), key);
  }

  /** Made apart from the pass, so that keeping one keeps nothing else alive. */
  #wakers(key: string): Pick<Pass<T>, 'wake' | 'wakeLater'> {
    return { wake: () => this.#queue.add(key), wakeLater: () => this.#queue.add(key, 'followUp') };
  }

  /** Only the order of passes rests on the answer, so an object that makes it throw still gets its pass. */
  #ask<Answer>(key: string, question: (object: T) => Answer): Answer | undefined {
    const object = this.#options.cache.get(key);
    return object && this.#guarded(() => question(object), object);
  }

  /** Runs a callback of the controller's outside a pass. If it throws, that is reported and nothing else is affected. */
  #guarded<Result>(callback: () => Result, about?: KubeObject | string): Result | undefined {
    try {
      const result = callback();
      if (isPromise(result)) result.catch((error: unknown) => this.#report(error, about));
      return result;
    } catch (error) {
      this.#report(error, about);
      return undefined;
    }
  }

  #report(error: unknown, about?: KubeObject | string): void {
    const { name: controller, cache } = this.#options;
    const [key, object] =
      typeof about === 'object' ? [keyOf(about.metadata), about] : [about, cache.get(about ?? '')];
    const log = this.#services.log.child({ controller, object: key });
    const report = this.#reporter
      .bug(error, object, log)
      .finally(() => this.#reports.delete(report));
    this.#reports.add(report);
  }

  #schedule(key: string, action: Next): void {
    if (action.type === 'hold') {
      this.#queue.hold(key, action.afterMs);
      return;
    }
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
