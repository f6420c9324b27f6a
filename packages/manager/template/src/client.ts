import {
  allPages,
  CloudError,
  networkFailure,
  parseJson,
  propertyOf,
  unlessRefused,
  unreadableReply,
  type CloudKit,
  type Failure,
  type FailureReason,
  type Labels,
  type RateLimiter,
} from '@cloud-actuator/core';
import { z } from 'zod';

const serverSchema = z.object({
  id: z.string(),
  name: z.string(),
  size: z.string(),
  state: z.string(),
  labels: z.record(z.string(), z.string()),
  address: z.string().optional(),
  error: z.string().optional(),
});
const pageSchema = z.object({ servers: z.array(serverSchema), next: z.string().optional() });
const errorSchema = z.object({ acmeError: z.object({ code: z.string(), message: z.string() }) });

export type Server = z.infer<typeof serverSchema>;

/** Anything else may pass, and is `unavailable`. */
const REASONS: Partial<Record<number, FailureReason>> = {
  400: 'invalid',
  401: 'denied',
  403: 'denied',
  409: 'conflict',
  429: 'throttled',
  507: 'capacity',
};

/** One account's calls in one zone. Each is limited, counted, cancellable and classified. */
export class Client {
  readonly limiter: RateLimiter;

  constructor(
    private readonly zoneUrl: string,
    private readonly token: string,
    private readonly kit: CloudKit,
  ) {
    this.limiter = kit.rateLimiter({ burst: 50, perSecond: 10 });
  }

  async list(signal: AbortSignal): Promise<Server[]> {
    const pages = await allPages(
      (token) =>
        this.#call('GET', token ? `?page=${encodeURIComponent(token)}` : '', pageSchema, signal),
      ({ next }) => next,
    );
    return pages.flatMap(({ servers }) => servers);
  }

  find(name: string, signal: AbortSignal): Promise<Server | undefined> {
    return unlessRefused(
      this.#call('GET', `/${name}`, serverWith('name', name), signal),
      isMissing,
    );
  }

  /** The cloud answers a repeated `requestId` with the server that it made the first time. */
  create(
    body: Pick<Server, 'name' | 'size' | 'labels'> & { requestId: string },
    signal: AbortSignal,
  ): Promise<Server> {
    return this.#call('POST', '', serverWith('name', body.name), signal, body);
  }

  async setLabels(id: string, labels: Labels, signal: AbortSignal): Promise<void> {
    await this.#call('PATCH', `/${id}`, serverWith('id', id), signal, { labels });
  }

  async delete(id: string, signal: AbortSignal): Promise<void> {
    await unlessRefused(this.#call('DELETE', `/${id}`, serverWith('id', id), signal), isMissing);
  }

  /** Proxies answer too, so a reply counts only if it has the shape `answer`, or is Acme's own error. */
  #call<T>(
    method: string,
    path: string,
    answer: z.ZodType<T>,
    signal: AbortSignal,
    body?: object,
  ): Promise<T> {
    const send = async (): Promise<T> => {
      const headers = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json' };
      const [status, text] = await fetch(`${this.zoneUrl}/servers${path}`, {
        method,
        headers,
        body: JSON.stringify(body),
        signal,
      })
        .then(async (response) => [response.status, await response.text()] as const)
        .catch((error: unknown) => {
          // fetch keeps the network's own error in `cause`.
          throw new CloudError(networkFailure(propertyOf(error, 'cause') ?? error, signal));
        });
      if (status >= 300) throw new CloudError(failureOf(status, parseJson(text)));
      const result = answer.safeParse(parseJson(text));
      if (!result.success) throw unreadableReply('Acme', status);
      return result.data;
    };
    return this.limiter.run(() => this.kit.counted('acme', method, send()), signal);
  }
}

function serverWith(key: 'id' | 'name', value: string): z.ZodType<Server> {
  return serverSchema.refine((server) => server[key] === value);
}

function failureOf(status: number, body: unknown): Failure {
  const words = errorSchema.safeParse(body).data?.acmeError;
  if (!words) return unreadableReply('Acme', status).failure;
  const reason = REASONS[status] ?? 'unavailable';
  // Only a clear refusal proves that nothing was made.
  return { ...words, reason, mayHaveTakenEffect: reason === 'unavailable' };
}

/** By its code, since a 404 from a proxy is no proof of absence. */
function isMissing({ code }: Failure): boolean {
  return code === 'ServerNotFound';
}
