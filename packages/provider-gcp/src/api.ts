import {
  CloudError,
  findFailure,
  unlessRefused,
  type Bucket,
  type CloudKit,
  type RateLimiter,
} from '@cloud-actuator/core';
import { callFailure, isMissingResource, isUnknownPlace } from './errors.js';
import type { ClientOf, RawRead, Sdk, Service } from './sdk.js';

export const PROVIDER_NAME = 'gcp';
export const COMPUTE = 'https://compute.googleapis.com/compute/v1';

/** Quotas differ by project, so this is only a ceiling. The limiter finds the real rate. */
const CEILING: Bucket = { burst: 200, perSecond: 100 };
export const LARGEST_PAGE = 500;

interface Page<Items> {
  readonly items?: Items;
  readonly nextPageToken?: string;
}

export type Started = [{ latestResponse: { name: string } }, ...unknown[]];

/** One account's calls for one project. Each is limited, counted, cancellable and classified. */
export class Api {
  /** Google counts reads and writes apart. */
  readonly writes: RateLimiter;
  readonly #reads: RateLimiter;
  readonly #sdk: Sdk;
  readonly #kit: CloudKit;

  constructor(sdk: Sdk, kit: CloudKit) {
    this.#sdk = sdk;
    this.#kit = kit;
    this.#reads = kit.rateLimiter(CEILING);
    this.writes = kit.rateLimiter(CEILING);
  }

  /** For something that a spec names, so that its absence is the spec's fault. */
  get<T>(method: string, read: RawRead, signal: AbortSignal): Promise<T> {
    return this.#call(this.#reads, method, signal, () => this.#sdk.read<T>(read, signal));
  }

  find<T>(method: string, read: RawRead, signal: AbortSignal): Promise<T | undefined> {
    return unlessRefused(this.#observe<T>(method, read, signal), isMissingResource);
  }

  async *list<T>(method: string, read: RawRead, signal: AbortSignal): AsyncGenerator<T> {
    for await (const items of this.pages<readonly T[]>(method, read, signal)) yield* items;
  }

  /** The `items` of each page that has any. */
  async *pages<Items>(method: string, read: RawRead, signal: AbortSignal): AsyncGenerator<Items> {
    let pageToken: string | undefined;
    do {
      const query = {
        ...read.query,
        maxResults: String(LARGEST_PAGE),
        ...(pageToken && { pageToken }),
      };
      const page: Page<Items> = await this.#observe(method, { ...read, query }, signal);
      if (page.items) yield page.items;
      pageToken = page.nextPageToken;
    } while (pageToken);
  }

  /** Resolves with the name of the operation. */
  async start<S extends Service>(
    service: S,
    method: string,
    signal: AbortSignal,
    request: (client: ClientOf<S>) => Promise<Started>,
  ): Promise<string> {
    const [{ latestResponse }] = await this.#call(this.writes, `${service}.${method}`, signal, () =>
      this.#sdk.mutate(service, signal, request),
    );
    return latestResponse.name;
  }

  /** Nothing of a Machine's goes into such a read but its place, so nothing else can be its fault. */
  #observe<T>(method: string, read: RawRead, signal: AbortSignal): Promise<T> {
    return this.get<T>(method, read, signal).catch((error: unknown) => {
      const failure = findFailure(error);
      throw failure?.reason === 'invalid' && !isUnknownPlace(failure)
        ? new CloudError({ ...failure, reason: 'unavailable' })
        : error;
    });
  }

  #call<T>(
    limiter: RateLimiter,
    method: string,
    signal: AbortSignal,
    request: () => Promise<T>,
  ): Promise<T> {
    const send = (): Promise<T> =>
      request().catch((error: unknown) => {
        throw new CloudError(findFailure(error) ?? callFailure(error, signal));
      });
    return limiter.run(() => this.#kit.counted(PROVIDER_NAME, method, send()), signal);
  }
}
