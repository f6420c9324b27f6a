import { backoffDelay, type Backoff } from '../base/backoff.js';
import { sleep, type Cancel, type Clock } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import type { Logger } from '../base/logger.js';
import type { Random } from '../base/random.js';
import {
  listAll,
  refusedWith,
  unlessMissing,
  type KubeApi,
  type RequestOptions,
  type Selection,
} from './api.js';
import { keyOf, type KubeObject, type ObjectName, type ResourceType } from './objects.js';
import { Store, type Change } from './store.js';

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
/** A watch that ends sooner, having said nothing, is not resumed at once. */
const SHORTEST_HEALTHY_WATCH_MS = 1000;

/**
 * A live copy of the objects in one selection. It lists in pages, watches from that version, and
 * resumes after any break. When its version has expired it lists again and reports what it missed,
 * deletions included. A listener that throws affects nothing else.
 */
export class WatchCache<T extends KubeObject> {
  readonly #store = new Store<T>();
  readonly #listeners = new Set<(change: Change<T>) => void>();
  readonly #stopping = new AbortController();
  readonly #services: WatchServices;
  readonly #selection: Selection;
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
  }

  /** Whether a complete list has ever been read. */
  get synced(): boolean {
    return this.#synced;
  }

  /** The time since a list, an event, a bookmark or the orderly end of a watch. */
  get silentMs(): number {
    return this.#services.clock.now() - this.#heardAt;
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

  /** Takes the result of a write, so that no later read returns the version before it. */
  remember(object: T): void {
    this.#store.remember(object);
  }

  /** The object as the API server has it now. Use it before an action that cannot be undone. */
  async readLive(name: ObjectName, options?: RequestOptions): Promise<T | undefined> {
    const live = await unlessMissing(this.#services.kube.get(this.type, name, options));
    if (live) this.remember(live);
    return live;
  }

  onChange(listener: (change: Change<T>) => void): Cancel {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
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
        return this.#watch(state.resourceVersion);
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
    try {
      const { items, resourceVersion } = await listAll(this.#services.kube, this.type, options);
      this.#synced = true;
      this.#heardAt = this.#services.clock.now();
      for (const change of this.#store.replace(items)) this.#announce(change);
      return { name: 'watching', resourceVersion };
    } catch (error) {
      return this.#afterError(error, { name: 'listing' });
    }
  }

  async #watch(from: string): Promise<State> {
    const { kube, clock } = this.#services;
    const options = { ...this.#selection, resourceVersion: from, signal: this.#stopping.signal };
    const openedAt = clock.now();
    let resourceVersion = from;
    try {
      for await (const event of kube.watch(this.type, options)) {
        this.#failures = 0;
        this.#heardAt = clock.now();
        if (event.type === 'BOOKMARK') {
          resourceVersion = event.resourceVersion;
          continue;
        }
        const { object } = event;
        resourceVersion = object.metadata.resourceVersion ?? resourceVersion;
        this.#announce(
          event.type === 'DELETED'
            ? this.#store.remove(keyOf(object.metadata))
            : this.#store.put(object),
        );
      }
    } catch (error) {
      // 504 is the answer to a version from the future, as after a restore of etcd.
      const isLost = refusedWith(error, 410, 504);
      return this.#afterError(
        error,
        isLost ? { name: 'listing' } : { name: 'watching', resourceVersion },
      );
    }
    const next: State = { name: 'watching', resourceVersion };
    const wasHealthy =
      resourceVersion !== from || clock.now() - openedAt >= SHORTEST_HEALTHY_WATCH_MS;
    if (wasHealthy) this.#heardAt = clock.now();
    return wasHealthy ? next : { name: 'resting', next };
  }

  #afterError(error: unknown, next: State): State {
    this.#lastError = error;
    // Whoever started the cache hears of a first failure, and an expired version is routine.
    if (this.#synced && !this.#stopping.signal.aborted && !refusedWith(error, 410)) {
      this.#services.log.warn('Watch interrupted', {
        kind: this.type.kind,
        error: messageOf(error),
      });
    }
    return { name: 'resting', next };
  }

  #announce(change: Change<T> | undefined): void {
    if (!change) return;
    for (const listener of this.#listeners) {
      try {
        listener(change);
      } catch (error) {
        this.#services.log.error('Watch listener failed', {
          object: change.key,
          error: messageOf(error),
        });
      }
    }
  }
}
