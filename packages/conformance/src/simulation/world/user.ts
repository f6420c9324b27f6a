import {
  PAUSED_ANNOTATION,
  refusedWith,
  type KubeObject,
  type ResourceType,
} from '@cloud-actuator/core';
import {
  Labels,
  machineHealthCheckType,
  machineSetType,
  machineType,
  type Machine,
  type MachineSet,
  type MachineSpec,
} from '@cloud-actuator/machine-api';
import { ZONES } from '../cloud/model-cloud.js';
import { NAMESPACE, type Cluster } from './cluster.js';
import type { Dice } from './dice.js';

/** On a Machine whose zone was edited, so that its instance may be in either. */
export const MOVED = 'example.com/moved';

/** Few, so that a name is often used again soon after its Machine has gone. */
const MACHINE_NAMES = ['ada', 'bob', 'cyd'];
const SET_NAMES = ['web', 'db'];
const CLUSTER_LABEL = { [Labels.cluster]: 'demo' };

export function valueOf({ spec }: Machine): Record<string, unknown> {
  return spec?.providerSpec?.value ?? {};
}

/** Someone with kubectl. Each method says what it did, or `undefined` if there was nothing to do. */
export class User {
  constructor(
    private readonly cluster: Cluster,
    private readonly dice: Dice,
  ) {}

  addHealthCheck(): void {
    this.#create(machineHealthCheckType, 'check', {
      selector: { matchExpressions: [{ key: Labels.set, operator: 'Exists' }] },
      unhealthyConditions: [{ type: 'Ready', status: 'Unknown', timeout: '40s' }],
      nodeStartupTimeout: '4m',
    });
  }

  addMachine(): string | undefined {
    const name = this.#freeName(MACHINE_NAMES, this.cluster.machines.all);
    if (name === undefined) return undefined;
    const hooks = this.dice.chance(0.2) ? [{ name: 'backup', owner: 'someone' }] : undefined;
    const spec = { ...this.#machineSpec(), lifecycleHooks: hooks && { preTerminate: hooks } };
    return this.#create(machineType, name, spec);
  }

  addSet(): string | undefined {
    const name = this.#freeName(SET_NAMES, this.cluster.sets.all);
    if (name === undefined) return undefined;
    const labels = { ...CLUSTER_LABEL, [Labels.set]: name };
    return this.#create(machineSetType, name, {
      replicas: this.dice.between(1, 2),
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: this.#machineSpec() },
    });
  }

  /** Revisions only rise, so each names one edit. */
  edit(machine: Machine): string {
    const revision = Number(valueOf(machine).revision) + 1;
    return this.#patch(machineType, machine, withValue({ revision }));
  }

  spoil(machine: Machine): string {
    return this.#patch(machineType, machine, withValue({ zone: 'nowhere' }), { [MOVED]: 'true' });
  }

  move(machine: Machine): string {
    const zone = ZONES.find((other) => other !== valueOf(machine).zone);
    return this.#patch(machineType, machine, withValue({ zone }), { [MOVED]: 'true' });
  }

  togglePause(machine: Machine): string {
    const isPaused = machine.metadata.annotations?.[PAUSED_ANNOTATION] !== undefined;
    return this.#patch(machineType, machine, {}, { [PAUSED_ANNOTATION]: isPaused ? null : 'true' });
  }

  scale(set: MachineSet): string {
    return this.#patch(machineSetType, set, { replicas: this.dice.between(0, 3) });
  }

  delete(type: ResourceType, { metadata }: KubeObject): string {
    send(this.cluster.kube.delete(type, metadata));
    return `${type.kind} ${metadata.name}`;
  }

  /** Takes back everything of the user's own that holds a Machine up. */
  relent(): void {
    for (const machine of this.cluster.machines.all) {
      const cure = valueOf(machine).zone === 'nowhere' ? withValue({ zone: 'flat' }) : {};
      const spec = { ...cure, lifecycleHooks: null };
      this.#patch(machineType, machine, spec, machine.metadata.annotations && UNPAUSED);
    }
  }

  #machineSpec(): MachineSpec {
    return withValue({ zone: this.dice.pick(ZONES), revision: 1 });
  }

  #freeName(names: readonly string[], objects: readonly KubeObject[]): string | undefined {
    return this.dice.pick(
      names.filter((name) => !objects.some(({ metadata }) => metadata.name === name)),
    );
  }

  #create(type: ResourceType, name: string, spec: object): string {
    const { apiVersion, kind } = type;
    const metadata = { namespace: NAMESPACE, name, labels: CLUSTER_LABEL };
    const object = { apiVersion, kind, metadata, spec };
    send(this.cluster.kube.create(type, object));
    return `${kind} ${name}`;
  }

  #patch(type: ResourceType, { metadata }: KubeObject, spec: object, annotations?: object): string {
    send(this.cluster.kube.patch(type, metadata, { metadata: { annotations }, spec }));
    return `${type.kind} ${metadata.name} ${JSON.stringify({ ...spec, ...annotations })}`;
  }
}

const UNPAUSED = { [PAUSED_ANNOTATION]: null };

function withValue(value: Record<string, unknown>): MachineSpec {
  return { providerSpec: { value } };
}

/** The user shrugs at having lost a race. Any other refusal is the simulation's own mistake. */
function send(request: Promise<unknown>): void {
  request.catch((error: unknown) => {
    if (!refusedWith(error, 404, 409)) throw error;
  });
}
