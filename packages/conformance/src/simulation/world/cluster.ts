import {
  identify,
  nodeType,
  podType,
  type KubeObject,
  type NodeObject,
  type PodObject,
  type ResourceType,
} from '@cloud-actuator/core';
import {
  machineHealthCheckType,
  machineSetType,
  machineType,
  type Machine,
  type MachineSet,
} from '@cloud-actuator/machine-api';
import {
  collectGarbage,
  createNamespace,
  MemoryKubeApi,
  SimulatedKubelets,
} from '@cloud-actuator/sandbox';
import type { ModelCloud } from '../cloud/model-cloud.js';
import { providerIdOf } from '../cloud/provider.js';
import { SECOND } from './virtual-clock.js';
import type { World } from './world.js';

export const NAMESPACE = 'machines';

type Listener<T> = (before: T | undefined, after: T | undefined) => void;

/** The objects of one type as they really are, with no lag. */
export class Mirror<T extends KubeObject> {
  readonly listeners: Listener<T>[] = [];
  readonly #objects = new Map<string, T>();

  get all(): T[] {
    return [...this.#objects.values()];
  }

  async follow(kube: MemoryKubeApi, type: ResourceType<T>): Promise<void> {
    const options = { resourceVersion: '1', signal: new AbortController().signal };
    for await (const event of kube.watch(type, options)) {
      if (event.type === 'BOOKMARK') continue;
      const { name } = event.object.metadata;
      const before = this.#objects.get(name);
      const after = event.type === 'DELETED' ? undefined : event.object;
      if (after) this.#objects.set(name, after);
      else this.#objects.delete(name);
      for (const listener of this.listeners) listener(before, after);
    }
  }
}

/** Kubernetes without the managers: the API, kubelets, a pod on each Node, and the garbage collector. */
export class Cluster {
  readonly kube: MemoryKubeApi;
  readonly machines = new Mirror<Machine>();
  readonly sets = new Mirror<MachineSet>();
  readonly nodes = new Mirror<NodeObject>();
  readonly pods = new Mirror<PodObject>();

  readonly #world: World;
  readonly #owners = new Map<string | undefined, string>();

  constructor(world: World, cloud: ModelCloud) {
    this.#world = world;
    this.kube = new MemoryKubeApi(world.clock, world.dice.fork('kube'));
    const kubelets = new SimulatedKubelets(this.kube, world.clock, [hostsOf(cloud)]);
    cloud.listeners.push({ changed: this.#soon(() => kubelets.sync()) });
    const collect = this.#soon(() => collectGarbage(this.kube, machineSetType, machineType));
    this.sets.listeners.push((_before, after) => {
      if (!after) collect();
    });
    this.machines.listeners.push((_before, after) => {
      const owner = after?.metadata.ownerReferences?.[0]?.uid;
      if (owner && !this.sets.all.some(({ metadata }) => metadata.uid === owner)) collect();
    });
    this.nodes.listeners.push((before, after) => {
      if (after && !before) void this.#schedulePod(after);
    });
  }

  async open(): Promise<void> {
    const { kube } = this;
    for (const type of [machineType, machineSetType, machineHealthCheckType]) kube.serve(type);
    await createNamespace(kube, NAMESPACE);
    void this.machines.follow(kube, machineType);
    void this.sets.follow(kube, machineSetType);
    void this.nodes.follow(kube, nodeType);
    void this.pods.follow(kube, podType);
  }

  /** The mark that the Machine's instance carries. */
  ownerOf(machine: Machine): string {
    const owner = this.#owners.get(machine.metadata.name) ?? identify(machine).owner;
    this.#owners.set(machine.metadata.name, owner);
    return owner;
  }

  machineOf(owner: string | undefined): Machine | undefined {
    return this.machines.all.find((machine) => this.ownerOf(machine) === owner);
  }

  async #schedulePod({ metadata: { name, uid = '' } }: NodeObject): Promise<void> {
    const { apiVersion, kind } = podType;
    const metadata = { namespace: NAMESPACE, name: `on-${name}-${uid.slice(0, 4)}` };
    await this.kube.create(podType, { apiVersion, kind, metadata, spec: { nodeName: name } });
  }

  /** Asks for `work` to be done shortly, once for any number of requests. */
  #soon(work: () => Promise<void>): () => void {
    let isDue = false;
    return () => {
      if (isDue) return;
      isDue = true;
      this.#world.clock.after(2 * SECOND, () => {
        isDue = false;
        void work();
      });
    };
  }
}

/** A Node is named after its instance's id. Strangers belong to other clusters. */
function hostsOf(cloud: ModelCloud): ConstructorParameters<typeof SimulatedKubelets>[2][number] {
  return {
    get hosts() {
      return cloud.instances
        .filter(({ listed }) => listed.token !== undefined)
        .map(({ listed: { id, state }, isHung }, index) => ({
          id,
          name: id,
          providerId: providerIdOf(id),
          address: `10.0.0.${index + 1}`,
          isRunning: !isHung && (state === 'running' || state === 'updating'),
        }));
    },
  };
}
