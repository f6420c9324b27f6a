import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { messageOf, SetupError } from '../base/errors.js';
import { parseJson } from '../base/json.js';
import {
  discoverySchema,
  hasKind,
  isBookmark,
  isList,
  isNamed,
  notAnAnswer,
  plainRefusal,
  refusalIn,
} from './answers.js';
import {
  unlessMissing,
  versionOf,
  type DeleteOptions,
  type KubeApi,
  type ListOptions,
  type Page,
  type PatchOptions,
  type RequestOptions,
  type Selection,
  type WatchEvent,
  type WatchOptions,
} from './api.js';
import { podType } from './built-in-types.js';
import { Connection, type HttpRequest } from './connection.js';
import type { KubeObject, ObjectMeta, ObjectName, ResourceType } from './objects.js';

/** How to reach an API server. */
export interface HttpApiOptions {
  /** Default: `KUBECONFIG`, then `~/.kube/config`, then the pod's service account. */
  readonly kubeconfig?: string;
  /** How long the server is asked to keep each watch open. Default: 60 s. */
  readonly watchSeconds?: number;
  /** How long an answer may be overdue before the connection counts as dead. Default: 30 s. */
  readonly silenceMs?: number;
}

/** client-node's stand-in when it finds no configuration. */
const UNCONFIGURED_SERVER = 'http://localhost:8080';

/** The server's timer starts after ours, so only drift can make it run out first. */
const MOST_EARLY_MS = 250;
/** A longer delay leaves time for the server to have been replaced, as behind a proxy that waits. */
const MOST_LATE_MS = 5000;

const API_VERSION = /^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$/;

type Query = Readonly<Record<string, string | number | boolean | undefined>>;

type WireEvent<T> =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED'; object: T }
  | { type: 'BOOKMARK'; object: { metadata: { resourceVersion: string } } }
  | { type: 'ERROR'; object: unknown };

/** The {@link KubeApi} of a real API server. Its objects come without `metadata.managedFields`. */
export class HttpKubeApi implements KubeApi {
  readonly #connection: Connection;
  readonly #watchSeconds: number;
  readonly #silenceMs: number;

  private constructor(
    connection: Connection,
    options: HttpApiOptions,
    /** That of the kubeconfig's current context. */
    readonly defaultNamespace: string | undefined,
  ) {
    this.#connection = connection;
    this.#watchSeconds = options.watchSeconds ?? 60;
    this.#silenceMs = options.silenceMs ?? 30_000;
  }

  static async connect(options: HttpApiOptions = {}): Promise<HttpKubeApi> {
    // The package's entry point would load a generated client for every built-in kind.
    const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
    const config = new KubeConfig();
    try {
      if (options.kubeconfig === undefined) config.loadFromDefault();
      else config.loadFromFile(options.kubeconfig);
    } catch (error) {
      // Later lines quote the file, which holds credentials.
      const [cause] = messageOf(error).split('\n');
      throw new SetupError(`Cannot read the kubeconfig: ${cause ?? ''}`);
    }
    const cluster = config.getCurrentCluster();
    if (!cluster || (cluster.server === UNCONFIGURED_SERVER && !cluster.skipTLSVerify)) {
      throw new SetupError('No cluster is configured. Give a kubeconfig with a current context.');
    }
    return new HttpKubeApi(
      new Connection(config, cluster.server),
      options,
      config.getContextObject(config.getCurrentContext())?.namespace,
    );
  }

  get<T extends KubeObject>(
    type: ResourceType<T>,
    name: ObjectName,
    options?: RequestOptions,
  ): Promise<T> {
    return this.#object({ method: 'GET', path: objectPath(type, name), signal: options?.signal });
  }

  async list<T extends KubeObject>(
    type: ResourceType<T>,
    options: ListOptions = {},
  ): Promise<Page<T>> {
    const path = selectionPath(type, options, { limit: options.limit, continue: options.continue });
    const body = await this.#request({ method: 'GET', path, signal: options.signal });
    if (!isList<T>(body, type.kind)) throw notAnAnswer(`a list of ${type.plural}`);
    const { items, metadata } = body;
    return {
      // Lists of built-in kinds leave these two out of their items.
      items: items.map((item) => ({ ...slim(item), apiVersion: type.apiVersion, kind: type.kind })),
      resourceVersion: metadata.resourceVersion,
      continue: metadata.continue === '' ? undefined : metadata.continue,
    };
  }

  /** A healthy server ends every watch on time, so one that stays silent for longer is dead. */
  async *watch<T extends KubeObject>(
    type: ResourceType<T>,
    options: WatchOptions,
  ): AsyncGenerator<WatchEvent<T>> {
    const { resourceVersion, signal } = options;
    const path = selectionPath(type, options, {
      watch: true,
      allowWatchBookmarks: true,
      timeoutSeconds: this.#watchSeconds,
      resourceVersion,
    });
    const silenceMs = this.#watchSeconds * 1000 + this.#silenceMs;
    const dueAt = performance.now() + this.#watchSeconds * 1000;
    let reached = resourceVersion;
    try {
      for await (const line of lines(
        await this.#open({ method: 'GET', path, signal, silenceMs }),
      )) {
        const event = toWatchEvent(parseJson(line) as WireEvent<T> | undefined);
        reached = versionOf(event) ?? reached;
        yield event;
      }
      // A server that shuts down also ends its watches in good order, but early.
      const lateMs = performance.now() - dueAt;
      if (lateMs > -MOST_EARLY_MS && lateMs < MOST_LATE_MS) {
        yield { type: 'BOOKMARK', resourceVersion: reached, isFinal: true };
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  create<T extends KubeObject>(
    type: ResourceType<T>,
    object: T,
    options?: RequestOptions,
  ): Promise<T> {
    const path = collectionPath(type, object.metadata.namespace);
    return this.#object({ method: 'POST', path, body: object, signal: options?.signal });
  }

  patch<T extends KubeObject>(
    type: ResourceType<T>,
    name: ObjectName,
    patch: object,
    options: PatchOptions = {},
  ): Promise<T> {
    const path = objectPath(type, name) + (options.subresource ? `/${options.subresource}` : '');
    return this.#object({ method: 'PATCH', path, body: patch, signal: options.signal });
  }

  async delete(
    type: ResourceType,
    name: ObjectName,
    { signal, ...body }: DeleteOptions = {},
  ): Promise<void> {
    await this.#remove({ method: 'DELETE', path: objectPath(type, name), body, signal });
  }

  async evict(
    { namespace, name }: ObjectName,
    { signal, ...deleteOptions }: DeleteOptions = {},
  ): Promise<void> {
    const metadata = { namespace, name };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata, deleteOptions };
    await this.#remove({
      method: 'POST',
      path: `${objectPath(podType, metadata)}/eviction`,
      body,
      signal,
    });
  }

  async discover(
    apiVersion: string,
    kind: string,
    { signal }: RequestOptions = {},
  ): Promise<ResourceType | undefined> {
    if (!API_VERSION.test(apiVersion)) return undefined;
    const group = await unlessMissing(
      this.#request({ method: 'GET', path: groupPath(apiVersion), signal }).then((body) => {
        const { data } = discoverySchema.safeParse(body);
        if (!data) throw notAnAnswer('a list of resources');
        return data;
      }),
    );
    const found = group?.resources.find(
      (resource) => resource.kind === kind && !resource.name.includes('/'),
    );
    return found && { apiVersion, kind, plural: found.name, namespaced: found.namespaced };
  }

  close(): void {
    this.#connection.close();
  }

  async #object<T extends KubeObject>(request: Omit<HttpRequest, 'silenceMs'>): Promise<T> {
    const body = await this.#request(request);
    if (!hasKind(body) || body.kind === 'Status') throw notAnAnswer('a Kubernetes object');
    return slim(body as T);
  }

  /** The answer is the object or a Status. */
  async #remove(request: Omit<HttpRequest, 'silenceMs'>): Promise<void> {
    if (!hasKind(await this.#request(request))) throw notAnAnswer('a Kubernetes object');
  }

  async #request(request: Omit<HttpRequest, 'silenceMs'>): Promise<unknown> {
    return parseJson(await text(await this.#open({ ...request, silenceMs: this.#silenceMs })));
  }

  async #open(request: HttpRequest): Promise<IncomingMessage> {
    const response = await this.#connection.send(request);
    const code = response.statusCode ?? 0;
    if (code >= 200 && code < 300) return response;
    const body = await text(response);
    throw refusalIn(parseJson(body)) ?? plainRefusal(code, body, 'audit-id' in response.headers);
  }
}

function groupPath(apiVersion: string): string {
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
}

function collectionPath(type: ResourceType, namespace: string | undefined): string {
  const scope = type.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${groupPath(type.apiVersion)}${scope}/${type.plural}`;
}

function objectPath(type: ResourceType, { namespace, name }: ObjectName): string {
  return `${collectionPath(type, namespace)}/${encodeURIComponent(name)}`;
}

function selectionPath(type: ResourceType, selection: Selection, query: Query): string {
  const { namespace, labelSelector, name, nodeName } = selection;
  const fields = Object.entries({ 'metadata.name': name, 'spec.nodeName': nodeName }).flatMap(
    ([field, value]) => (value === undefined ? [] : `${field}=${value.replace(/[\\,=]/g, '\\$&')}`),
  );
  const fieldSelector = fields.length > 0 ? fields.join() : undefined;
  const parameters = new URLSearchParams();
  for (const [key, value] of Object.entries<Query[string]>({
    labelSelector,
    fieldSelector,
    ...query,
  })) {
    if (value !== undefined) parameters.set(key, String(value));
  }
  return `${collectionPath(type, namespace)}?${parameters.toString()}`;
}

/** Complete lines only: a last one that was cut off is dropped, and comes again on resuming. */
async function* lines(response: IncomingMessage): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
    const complete = (rest + chunk).split('\n');
    rest = complete.pop() ?? '';
    yield* complete.filter((line) => line !== '');
  }
}

/** The server's bookkeeping can be half of an object. No patch needs it, and leaving it out changes nothing. */
function slim<T extends KubeObject>(object: T): T {
  const { managedFields, ...metadata }: ObjectMeta & { managedFields?: unknown } = object.metadata;
  return { ...object, metadata };
}

function toWatchEvent<T extends KubeObject>(event: WireEvent<T> | undefined): WatchEvent<T> {
  switch (event?.type) {
    case 'ADDED':
    case 'MODIFIED':
    case 'DELETED':
      if (isNamed(event.object)) return { type: event.type, object: slim(event.object) };
      break;
    case 'BOOKMARK':
      if (!isBookmark(event.object)) break;
      return { type: 'BOOKMARK', resourceVersion: event.object.metadata.resourceVersion };
    default:
  }
  throw refusalIn(event?.object) ?? notAnAnswer('a watch event');
}
