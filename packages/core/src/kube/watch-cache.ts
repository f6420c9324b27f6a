import { backoffDelay, type Backoff } from '../base/backoff.js';
import { monotonicMs, sleep, type Cancel, type Clock } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import type { Logger } from '../base/logger.js';
import type { Random } from '../base/random.js';
import {
  listAll,
  refusedWith,
  unlessMissing,
  versionOf,
  type KubeApi,
  type RequestOptions,
  type Selection,
} from './api.js';
import { Listeners, type ErrorHandler } from './listeners.js';
import { keyOf, type KubeObject, type ObjectName, type ResourceType } from './objects.js';
import { Relist } from './relist.js';
import { isRolledBack, Store, type Change } from './store.js';

/** What a `WatchCache` works with. */
export interface WatchServices {
  readonly kube: KubeApi;
  readonly clock: Clock;
  readonly random: Random;
  readonly log: Logger;
}

type State =
  | { readonly name: 'listing' }
  | { readonly name: 'watching'; readonly resourceVersion: string }
  | { readonly name: 'resting'; readonly next: State };

const RECONNECT: Backoff = { firstMs: 200, longestMs: 10_000 };
/** A watch that is further behind a live read has missed something. */
const LONGEST_LAG_MS = 5000;

/**
 * A live copy of the objects in one selection. It lists in pages, and watches from that version.
 * A listener that throws affects nothing else.
 *
 * After a restore of etcd, a resumed watch misses changes without any error, and versions are used
 * again. So the cache lists again after every break, and whenever a live read or a write
 * contradicts it. It then reports what differs, deletions included.
 */
export class WatchCache<T extends KubeObject> {
  readonly #store = new Store<T>();
  readonly #listeners: Listeners<T>;
  readonly #listListeners = new Set<() => void>();
  readonly #stopping = new AbortController();
  readonly #services: WatchServices;
  readonly #selection: Selection;
  readonly #relist: Relist;
  #watching?: AbortController;
  #cancelExpectation?: Cancel;
  #running?: Promise<void>;
  #firstTry?: Promise<void>;
  #failures = 0;
  #lastError: unknown;
  #synced = false;
  #heardAt = 0;

  constructor(
    readonly type: ResourceType<T>,
    selection: Selection,
    services: WatchServices,
  ) {
    this.#selection = selection;
    this.#services = services;
    this.#listeners = new Listeners(services.log);
    this.#relist = new Relist(services, () => this.#watching?.abort());
  }

  /** Whether a complete list has ever been read. */
  get synced(): boolean {
    return this.#synced;
  }

  /** The time since a list, an event, a bookmark or the timely end of a watch. */
  get silentMs(): number {
    return monotonicMs(this.#services.clock) - this.#heardAt;
  }

  /** Starts the cache if need be. Rejects while it has never synced, though it keeps trying. */
  async start(): Promise<void> {
    this.#firstTry ??= new Promise((tried) => {
      this.#running = this.#run(tried);
    });
    await this.#firstTry;
    if (!this.#synced) throw this.#lastError;
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#watching?.abort();
    this.#relist.stop();
    this.#cancelExpectation?.();
    await this.#running;
  }

  /** Cached objects are shared: never change one. */
  get(key: string): T | undefined {
    return this.#store.get(key);
  }

  keys(): string[] {
    return this.#store.keys();
  }

  values(): T[] {
    return this.keys().flatMap((key) => this.get(key) ?? []);
  }

  /**
   * Takes the result of a write, so that no later read returns the version before it. With
   * `earlier`, the object as it was known before the request, it also notices a rollback.
   */
  remember(object: T, earlier?: T): void {
    const cached = this.get(keyOf(object.metadata));
    if (earlier && cached && isRolledBack(earlier, object) && isRolledBack(cached, object)) {
      this.#listeners.announce(this.#store.rollBack(object));
      this.#relist.request();
    } else {
      this.#store.remember(object);
    }
  }

  /** The object as the API server has it now. Use it before an action that cannot be undone. */
  async readLive(name: ObjectName, options?: RequestOptions): Promise<T | undefined> {
    const earlier = this.get(keyOf(name));
    const live = await unlessMissing(this.#services.kube.get(this.type, name, options));
    if (live) this.remember(live, earlier);
    if (earlier && earlier.metadata.uid !== live?.metadata.uid) this.#expectRemoval(earlier);
    return live;
  }

  /** `onError` hears when this listener throws. The first one given also hears for listeners that have none. */
  onChange(listener: (change: Change<T>) => void, onError?: ErrorHandler<T>): Cancel {
    return this.#listeners.add(listener, onError);
  }

  /** Hears of each later list. One follows whenever changes may have been missed, as after a restore. */
  onList(listener: () => void): Cancel {
    this.#listListeners.add(listener);
    return () => this.#listListeners.delete(listener);
  }

  async #run(tried: () => void): Promise<void> {
    let state: State = { name: 'listing' };
    while (!this.#stopping.signal.aborted) {
      state = await this.#advance(state);
      tried();
    }
    tried();
  }

  async #advance(state: State): Promise<State> {
    switch (state.name) {
      case 'listing':
        return this.#list();
      case 'watching':
        return this.#relist.isDue ? this.#list() : this.#watch(state.resourceVersion);
      case 'resting': {
        const { clock, random } = this.#services;
        await sleep(
          clock,
          backoffDelay(RECONNECT, ++this.#failures, random),
          this.#stopping.signal,
        );
        return state.next;
      }
    }
  }

  async #list(): Promise<State> {
    const options = { ...this.#selection, signal: this.#stopping.signal };
    const earlierWrites = this.#store.unconfirmed();
    this.#relist.cancel();
    try {
      const { items, resourceVersion } = await listAll(this.#services.kube, this.type, options);
      if (this.#synced) this.#relist.count();
      this.#synced = true;
      this.#heardAt = monotonicMs(this.#services.clock);
      for (const change of this.#store.replace(items, earlierWrites)) {
        this.#listeners.announce(change);
      }
      for (const listener of this.#listListeners) listener();
      return { name: 'watching', resourceVersion };
    } catch (error) {
      return this.#afterError(error, { name: 'listing' });
    }
  }

  async #watch(from: string): Promise<State> {
    const { kube, clock } = this.#services;
    this.#watching = new AbortController();
    const { signal } = this.#watching;
    const earlierWrites = this.#store.unconfirmed();
    let resourceVersion = from;
    let isComplete = false;
    try {
      const options = { ...this.#selection, resourceVersion, signal };
      for await (const event of kube.watch(this.type, options)) {
        this.#failures = 0;
        this.#heardAt = monotonicMs(clock);
        resourceVersion = versionOf(event) ?? resourceVersion;
        if (event.type === 'BOOKMARK') isComplete = event.isFinal === true;
        else this.#apply(event.type, event.object);
      }
    } catch (error) {
      // 504 is one answer to a version from the future. Silence is the more common one.
      if (refusedWith(error, 410, 504)) return this.#afterError(error, { name: 'listing' });
      this.#relist.request();
      return this.#afterError(error, { name: 'watching', resourceVersion });
    }
    const next: State = { name: 'watching', resourceVersion };
    if (signal.aborted) return next;
    const hasMissedWrite = [...this.#store.unconfirmed()].some((write) => earlierWrites.has(write));
    if (!isComplete || hasMissedWrite) this.#relist.request();
    return isComplete ? next : { name: 'resting', next };
  }

  #apply(type: 'ADDED' | 'MODIFIED' | 'DELETED', object: T): void {
    this.#listeners.announce(
      type === 'DELETED' ? this.#store.remove(keyOf(object.metadata)) : this.#store.put(object),
    );
  }

  /** The watch normally reports a deletion a moment after a read has found it. */
  #expectRemoval({ metadata }: T): void {
    if (this.#stopping.signal.aborted) return;
    this.#cancelExpectation ??= this.#services.clock.after(LONGEST_LAG_MS, () => {
      this.#cancelExpectation = undefined;
      if (this.get(keyOf(metadata))?.metadata.uid === metadata.uid) this.#relist.request();
    });
  }

  #afterError(error: unknown, next: State): State {
    this.#lastError = error;
    // Whoever started the cache hears of a first failure, and an expired version is routine.
    if (this.#synced && !this.#stopping.signal.aborted && !refusedWith(error, 410)) {
      this.#services.log.warn('Watch interrupted', {
        kind: this.type.kind,
        apiVersion: this.type.apiVersion,
        error: messageOf(error),
      });
    }
    return { name: 'resting', next };
  }
}
