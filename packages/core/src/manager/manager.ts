import { once, setMaxListeners } from 'node:events';
import { Registry } from 'prom-client';
import { systemClock } from '../base/clock.js';
import { messageOf, SetupError } from '../base/errors.js';
import { createLogger, type Logger } from '../base/logger.js';
import { systemRandom } from '../base/random.js';
import { refusedWith, unreadable, type KubeApi } from '../kube/api.js';
import { HttpKubeApi } from '../kube/http-api.js';
import type { KubeObject, ResourceType } from '../kube/objects.js';
import type { WatchCache } from '../kube/watch-cache.js';
import {
  healthRoutes,
  metricsRoutes,
  serve,
  type ListenAddress,
  type Routes,
} from '../runtime/endpoints.js';
import { compose, type Parts } from './compose.js';
import type { ManagerOptions } from './options.js';

/** The controllers of some modules, with their caches, lease and endpoints. */
export interface Manager {
  readonly registry: Registry;
  /** No pass is running or queued. */
  readonly isIdle: boolean;
  /** Resolves once the caches are filled. If it rejects, nothing is left running. */
  start(): Promise<void>;
  /** Finishes the passes in flight, releases the lease, and frees everything. */
  stop(): Promise<void>;
  /** Resolves when the manager has stopped: with the reason, if nobody asked it to. */
  readonly stopped: Promise<Error | undefined>;
}

/** The library's front door. A manager runs once. */
export function createManager(options: ManagerOptions): Manager {
  return new RunningManager(options);
}

class RunningManager implements Manager {
  readonly registry: Registry;
  readonly stopped: Promise<Error | undefined>;
  readonly #options: ManagerOptions;
  readonly #log: Logger;
  readonly #stopRequest = new AbortController();
  /** Run last first. */
  readonly #cleanups: (() => Promise<void> | void)[] = [];
  #starting?: Promise<void>;
  #failure?: Error;
  #isReady = false;
  #controllers: Parts['controllers'] = [];

  constructor(options: ManagerOptions) {
    this.#options = options;
    this.#log = options.logger ?? createLogger();
    this.registry = options.registry ?? new Registry();
    this.stopped = once(this.#stopRequest.signal, 'abort').then(() => this.#cleanUp());
  }

  get isIdle(): boolean {
    return this.#controllers.every(({ isIdle }) => isIdle);
  }

  async start(): Promise<void> {
    if (this.#starting || this.#stopRequest.signal.aborted) {
      throw new Error('A manager runs only once');
    }
    this.#starting = this.#startParts();
    try {
      await this.#starting;
    } catch (error) {
      const wasCancelled = this.#isStopping();
      await this.stop();
      if (!wasCancelled) throw error;
    }
  }

  async stop(): Promise<void> {
    this.#stopRequest.abort();
    await this.stopped;
  }

  #isStopping(): boolean {
    return this.#stopRequest.signal.aborted;
  }

  async #startParts(): Promise<void> {
    const {
      clock = systemClock,
      random = systemRandom,
      healthAddress,
      metricsAddress,
    } = this.#options;
    const kube = await this.#connect();
    const shutdown = new AbortController();
    setMaxListeners(0, shutdown.signal); // One for each shared list.
    const { registry } = this;
    const parts = compose(this.#options, {
      kube,
      clock,
      random,
      registry,
      log: this.#log,
      shutdown: shutdown.signal,
    });
    this.#cleanups.push(
      () => shutdown.abort(),
      () => parts.secrets.stop(),
    );

    await this.#serve(
      'health',
      healthAddress,
      healthRoutes(() => this.#isReady && !this.#isStopping()),
    );
    await this.#serve('metrics', metricsAddress, metricsRoutes(registry));
    await this.#fillAll(parts.caches);
    this.#controllers = parts.controllers;
    this.#lead(parts);
    this.#isReady = true;
    this.#log.info('Started', { kinds: parts.caches.map(({ type }) => type.kind).join(',') });
  }

  async #connect(): Promise<KubeApi> {
    if (this.#options.kube) return this.#options.kube;
    const kube = await HttpKubeApi.connect({ kubeconfig: this.#options.kubeconfig });
    this.#cleanups.push(() => kube.close());
    return kube;
  }

  async #serve(
    endpoint: string,
    address: ListenAddress | undefined,
    routes: Routes,
  ): Promise<void> {
    if (!address) return;
    const server = await serve(address, routes);
    this.#cleanups.push(() => server.close());
    this.#log.info('Listening', { endpoint, port: server.port });
  }

  /** A cluster may have the CRDs of only some kinds. The others start once theirs are installed. */
  async #fillAll(caches: readonly WatchCache<KubeObject>[]): Promise<void> {
    await Promise.all(caches.map((cache) => this.#fill(cache)));
    const missing = caches.filter(({ synced }) => !synced);
    if (missing.length === 0) return;
    const problem = `These CRDs are not installed: ${missing.map(({ type }) => nameOf(type)).join(', ')}. Apply the output of: cloud-actuator crds`;
    // Built-in types are always there, and are no work by themselves.
    const hasWork = caches.some(({ synced, type }) => synced && type.apiVersion.includes('.'));
    if (!hasWork) throw new SetupError(problem);
    this.#log.warn(problem);
  }

  async #fill(cache: WatchCache<KubeObject>): Promise<void> {
    const { signal } = this.#stopRequest;
    const giveUp = (): void => void cache.stop();
    this.#cleanups.push(() => cache.stop());
    signal.throwIfAborted();
    signal.addEventListener('abort', giveUp);
    try {
      await cache.start();
    } catch (error) {
      if (refusedWith(error, 404)) return;
      throw unreadable(cache.type, error);
    } finally {
      signal.removeEventListener('abort', giveUp);
    }
  }

  /** The lease is renewed until the last pass has ended, and only then released. */
  #lead({ controllers, election }: Parts): void {
    const startControllers = (): void => {
      if (this.#isStopping()) return;
      if (election) this.#log.info('Elected leader');
      for (const controller of controllers) controller.start();
    };
    if (election) {
      const resign = new AbortController();
      const leading = election.run(startControllers, resign.signal).catch((error: unknown) => {
        this.#failure = new Error(messageOf(error));
        this.#stopRequest.abort();
      });
      this.#cleanups.push(async () => {
        resign.abort();
        await leading;
        await election.release();
      });
    } else {
      startControllers();
    }
    this.#cleanups.push(async () => {
      await Promise.all(controllers.map((controller) => controller.stop()));
    });
  }

  async #cleanUp(): Promise<Error | undefined> {
    await Promise.allSettled([this.#starting]);
    for (const cleanup of this.#cleanups.toReversed()) await cleanup();
    if (this.#isReady) this.#log.info('Stopped');
    return this.#failure;
  }
}

function nameOf({ plural, apiVersion }: ResourceType): string {
  return `${plural} (${apiVersion})`;
}
