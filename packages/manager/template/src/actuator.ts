import {
  driftOf,
  markLabels,
  marksIn,
  type Accepted,
  type Actuator,
  type AppliedKeys,
  type Attempt,
  type Call,
  type Change,
  type Drift,
  type Labels,
  type Observation,
  type ProvisioningPhase,
  type Read,
  type Target,
  type Update,
} from '@cloud-actuator/core';
import { addressesOfType, type Instance } from '@cloud-actuator/machine-api';
import type { Accounts } from './accounts.js';
import type { Server } from './client.js';
import { locationSchema, type AcmeSpec } from './spec.js';

export interface AcmeInstance extends Instance {
  readonly labels: Labels;
}

/** A state that is not listed is `busy`, which lets no write through. */
const PHASES: Partial<Record<string, ProvisioningPhase>> = {
  running: 'ready',
  error: 'failed',
  deleting: 'deleting',
};

/** A server's location is its account and zone. */
export class ServerActuator implements Actuator<AcmeSpec, AcmeInstance, string> {
  readonly locationSchema = locationSchema;

  constructor(private readonly accounts: Accounts) {}

  locate(call: Call, spec: AcmeSpec): Promise<string> {
    return this.accounts.locate(call, spec.zone);
  }

  async observe(target: Target<string>, read: Read): Promise<Observation<AcmeInstance>> {
    const { client, servers } = await this.accounts.zoneOf(target);
    const { name } = target.object;
    if (read.direct) return toObservation(await client.find(name, target.signal), target.location);
    const listed = servers.read(name, read);
    return listed
      ? { ...toObservation(listed.item, target.location), shared: true }
      : { phase: 'pending' };
  }

  async turn(target: Target<string>): Promise<number> {
    return (await this.accounts.zoneOf(target)).client.limiter.turnOf(target.marks.owner);
  }

  async create(target: Target<string>, spec: AcmeSpec, attempt: Attempt): Promise<Accepted> {
    const { client } = await this.accounts.zoneOf(target);
    const labels = { ...spec.labels, ...markLabels(target.marks, attempt.token) };
    const server = { name: target.object.name, size: spec.size, labels };
    const { id } = await client.create({ ...server, requestId: attempt.token }, target.signal);
    return { id };
  }

  keysOf(spec: AcmeSpec): AppliedKeys {
    return { labels: Object.keys(spec.labels) };
  }

  diff(spec: AcmeSpec, state: AcmeInstance, applied: AppliedKeys): Change[] {
    return labelDrift(spec, state, applied).isEmpty ? [] : [{ field: 'labels' }];
  }

  fixedFields({ zone, size }: AcmeSpec): Record<string, unknown> {
    return { zone, size };
  }

  update(
    target: Target<string>,
    spec: AcmeSpec,
    { state, applied }: Update<AcmeInstance>,
  ): Promise<Accepted> {
    return this.#label(target, state, Object.fromEntries(labelDrift(spec, state, applied).result));
  }

  mark(target: Target<string>, state: AcmeInstance): Promise<Accepted> {
    return this.#label(target, state, { ...state.labels, ...markLabels(target.marks) });
  }

  async delete(target: Target<string>, state: AcmeInstance): Promise<Accepted> {
    const { client } = await this.accounts.zoneOf(target);
    await client.delete(state.instanceId, target.signal);
    return {};
  }

  async #label(target: Target<string>, state: AcmeInstance, labels: Labels): Promise<Accepted> {
    const { client } = await this.accounts.zoneOf(target);
    await client.setLabels(state.instanceId, labels, target.signal);
    return {};
  }
}

function toObservation(
  server: Server | undefined,
  location: string,
): Exclude<Observation<AcmeInstance>, { phase: 'pending' }> {
  if (!server) return { phase: 'absent' };
  const { id, state, labels, error } = server;
  const [, zone = ''] = location.split('/');
  return {
    phase: PHASES[state] ?? 'busy',
    id,
    providerState: state,
    marks: marksIn(labels),
    cause:
      error === undefined
        ? undefined
        : { reason: 'unavailable', code: 'ServerFailed', message: error },
    state: {
      providerId: `acme://${zone}/${id}`,
      instanceId: id,
      placement: { region: zone, zone, instanceType: server.size },
      addresses: addressesOfType('InternalIP', [server.address]),
      labels,
    },
  };
}

/** Other people's labels stay. */
function labelDrift(spec: AcmeSpec, state: AcmeInstance, applied: AppliedKeys): Drift {
  return driftOf(
    new Map(Object.entries(state.labels)),
    new Map(Object.entries(spec.labels)),
    applied.labels,
  );
}
