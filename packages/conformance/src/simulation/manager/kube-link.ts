import {
  KubeError,
  leaseType,
  messageOf,
  unlessMissing,
  type DeleteOptions,
  type KubeApi,
  type KubeObject,
  type ListOptions,
  type ObjectName,
  type Page,
  type PatchOptions,
  type RequestOptions,
  type ResourceType,
  type WatchEvent,
  type WatchOptions,
} from '@cloud-actuator/core';
import type { Referee } from '../checks/referee.js';
import type { World } from '../world/world.js';
import { exchange, type Sender } from './network.js';

/** One manager's unreliable connection to the API server. */
export class KubeLink implements KubeApi {
  /** Until then, no request or event gets through. */
  cutUntil = 0;
  /** By kind: until when its watch events are held up. */
  readonly staleUntil = new Map<string, number>();

  constructor(
    private readonly world: World,
    private readonly sender: Sender,
    private readonly server: KubeApi,
    private readonly referee: Referee,
  ) {}

  get<T extends KubeObject>(
    type: ResourceType<T>,
    name: ObjectName,
    options?: RequestOptions,
  ): Promise<T> {
    return this.#send(`get ${type.kind} ${name.name}`, options, () => this.server.get(type, name));
  }

  list<T extends KubeObject>(type: ResourceType<T>, options?: ListOptions): Promise<Page<T>> {
    return this.#send(`list ${type.kind}`, options, () => this.server.list(type, options));
  }

  async *watch<T extends KubeObject>(
    type: ResourceType<T>,
    options: WatchOptions,
  ): AsyncGenerator<WatchEvent<T>> {
    const { faults } = this.world;
    const { clock, dice, name } = this.sender;
    const victim = `${name}'s watch of ${type.kind}`;
    for await (const event of this.server.watch(type, options)) {
      const heldUntil = Math.max(this.cutUntil, this.staleUntil.get(type.kind) ?? 0);
      const delayMs = Math.max(heldUntil - clock.now(), dice.between(1, 25));
      await new Promise<void>((resolve) => clock.after(delayMs, resolve));
      if (faults.strikes('watch-break', victim)) throw new Error('The connection was reset');
      if (faults.strikes('watch-expiry', victim)) {
        throw new KubeError(410, 'Expired', 'too old resource version');
      }
      yield event;
    }
  }

  create<T extends KubeObject>(
    type: ResourceType<T>,
    object: T,
    options?: RequestOptions,
  ): Promise<T> {
    return this.#write('create', type, object.metadata, options, () =>
      this.server.create(type, object),
    );
  }

  patch<T extends KubeObject>(
    type: ResourceType<T>,
    name: ObjectName,
    patch: object,
    options?: PatchOptions,
  ): Promise<T> {
    const verb = options?.subresource ? 'patch the status of' : 'patch';
    return this.#write(verb, type, name, options, async () => {
      await this.#maybeGetInFirst(type, name);
      return this.server.patch(type, name, patch, options);
    });
  }

  delete(type: ResourceType, name: ObjectName, options?: DeleteOptions): Promise<void> {
    return this.#write('delete', type, name, options, () =>
      this.server.delete(type, name, options),
    );
  }

  evict(pod: ObjectName, options?: DeleteOptions): Promise<void> {
    return this.#write('evict', { kind: 'Pod' }, pod, options, () =>
      this.server.evict(pod, options),
    );
  }

  discover(
    apiVersion: string,
    kind: string,
    options?: RequestOptions,
  ): Promise<ResourceType | undefined> {
    return this.#send(`discover ${kind}`, options, () => this.server.discover(apiVersion, kind));
  }

  /** A conflict is real: another writer changes the object just before the patch arrives. */
  async #maybeGetInFirst(type: ResourceType, name: ObjectName): Promise<void> {
    const { faults, clock } = this.world;
    if (type.kind === leaseType.kind || !faults.strikes('kube-conflict', name.name)) return;
    const annotations = { 'example.com/touched': String(clock.now()) };
    await unlessMissing(this.server.patch(type, name, { metadata: { annotations } }));
  }

  #write<T>(
    verb: string,
    { kind }: Pick<ResourceType, 'kind'>,
    { name }: ObjectName,
    options: RequestOptions | undefined,
    serve: () => Promise<T>,
  ): Promise<T> {
    const label = `${verb} ${kind} ${name}`;
    const isLease = kind === leaseType.kind;
    if (!isLease) this.referee.worked('write', label);
    return this.#send(label, options, async () => {
      try {
        const result = await serve();
        if (isLease) this.referee.leaseWrittenBy(this.sender.name);
        else this.world.trace.note(this.sender.name, label);
        return result;
      } catch (error) {
        this.world.trace.note(this.sender.name, `${label} is refused: ${messageOf(error)}`);
        throw error;
      }
    });
  }

  #send<T>(
    label: string,
    options: RequestOptions | undefined,
    serve: () => Promise<T>,
  ): Promise<T> {
    const { world, sender } = this;
    if (!label.includes(leaseType.kind)) this.referee.worked('Kubernetes read', label);
    return exchange(world, sender, {
      to: 'kube',
      label,
      signal: options?.signal,
      serve: () => {
        if (world.clock.now() < this.cutUntil) throw new Error('No route to the API server');
        if (world.faults.strikes('kube-throttling', `${sender.name}'s ${label}`)) {
          throw new KubeError(429, 'TooManyRequests', 'Too many requests');
        }
        return serve();
      },
    });
  }
}
