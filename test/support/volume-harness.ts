// A small kind with a sound provider, in a cloud that is a Map. Tests put bugs into it.
import { CloudError, markLabels, marksIn, refusal, summarize, Tokens } from '@cloud-actuator/core';
import { ContainerModule } from 'inversify';
import { z } from 'zod';

const type = { apiVersion: 'example.com/v1', kind: 'Volume', plural: 'volumes', namespaced: true };
const WORK_MS = 3000;
export const PHASES = { available: 'ready', error: 'failed', deleting: 'deleting' };

/** Names need not be unique here, so only a token makes a create safe to repeat. */
class VolumeCloud {
  volumes = new Map();
  /** By `create`, `read` and `delete`. */
  faults = {};
  /** What is to happen to the next volume. */
  next = {};
  #serial = 0;

  constructor(clock) {
    this.clock = clock;
  }

  add(fields) {
    const volume = { id: `vol-${++this.#serial}`, labels: {}, visibleAt: 0, ...fields };
    this.volumes.set(volume.id, volume);
    return volume;
  }

  async list(name, signal) {
    await this.#admit('read', signal);
    return [...this.volumes.values()]
      .filter((volume) => volume.name === name && volume.visibleAt <= this.clock.now())
      .map((volume) => ({ ...volume }));
  }

  async create(request, signal) {
    if (this.faults.create?.refusal) throw this.faults.create.refusal;
    const earlier = [...this.volumes.values()].find(
      ({ token }) => token && token === request.token,
    );
    const { isCut } = this.next;
    const { id } = earlier ?? this.#start(request);
    if (isCut) throw new Error('socket hang up');
    await this.#admit('create', signal);
    return { id };
  }

  async resize(id, size) {
    Object.assign(this.volumes.get(id), { size, error: undefined, status: 'available' });
    return {};
  }

  async delete(id) {
    await this.#admit('delete');
    const volume = this.volumes.get(id);
    if (!volume) throw refusal('invalid', 'NotFound', `There is no ${id}`);
    volume.status = 'deleting';
    this.clock.after(WORK_MS, () => this.volumes.delete(id));
    return {};
  }

  #start(request) {
    const { hiddenMs = 0, error } = this.next;
    this.next = {};
    const visibleAt = this.clock.now() + hiddenMs;
    const volume = this.add({ ...request, status: 'creating', visibleAt });
    this.clock.after(WORK_MS, () => {
      if (volume.status !== 'creating') return;
      Object.assign(volume, { status: error ? 'error' : 'available', error });
    });
    return volume;
  }

  async #admit(calls, signal) {
    const fault = this.faults[calls];
    if (!fault) return;
    throw fault.refusal ?? (await aborted(signal));
  }
}

function aborted(signal) {
  return new Promise((resolve) => signal?.addEventListener('abort', () => resolve(signal.reason)));
}

export function toObservation(volume) {
  if (!volume) return { phase: 'absent' };
  return {
    phase: PHASES[volume.status] ?? 'busy',
    id: volume.id,
    providerState: volume.status,
    state: volume,
    marks: marksIn(volume.labels),
    cause: volume.error && { reason: 'unavailable', code: 'Broken', message: volume.error },
  };
}

function soundActuator(cloud) {
  return {
    locationSchema: z.string(),
    locate: async () => 'here',
    observe: async ({ object, marks, signal }) => {
      const named = await cloud.list(object.name, signal);
      return toObservation(named.find(({ labels }) => marksIn(labels).owner === marks.owner));
    },
    create: ({ object, marks, signal }, { size }, { token }) =>
      cloud.create({ name: object.name, labels: markLabels(marks), size, token }, signal),
    diff: (spec, volume) => (spec.size === volume.size ? [] : [{ field: 'size' }]),
    update: (_target, { size }, { state }) => cloud.resize(state.id, size),
    delete: (_target, { id }) =>
      cloud.delete(id).catch((error) => {
        if (error instanceof CloudError && error.failure.code === 'NotFound') return {};
        throw error;
      }),
  };
}

/** `change` is given the sound actuator and the cloud, and returns the members to replace. */
export function volumeHarness(change = () => ({}), kindChanges = {}) {
  return ({ clock }) => {
    const cloud = new VolumeCloud(clock);
    const module = new ContainerModule(({ bind }) => {
      const sound = soundActuator(cloud);
      const actuator = { ...sound, ...change(sound, cloud) };
      bind(Tokens.Kind).toConstantValue({
        type,
        finalizer: 'example.com/volume',
        lifecycle: { whenLost: 'fail', whenFailed: 'fail' },
        assign: ({ spec }) => ({ provider: 'map', actuator, decode: () => spec }),
        present: (draft, outcome) => (draft.status = summarize(outcome) ?? draft.status),
        ...kindChanges,
      });
    });
    const strike = (calls, fault) => {
      cloud.faults[calls] = fault;
      return () => (cloud.faults[calls] = undefined);
    };
    const { apiVersion, kind } = type;
    return {
      modules: [module],
      object: { apiVersion, kind, metadata: { name: 'data' }, spec: { size: 10 } },
      edit: { spec: { size: 20 } },
      cloud: {
        resources: () => [...cloud.volumes.keys()],
        plantStranger: () => cloud.add({ name: 'data', size: 10, status: 'available' }),
        delayVisibility: (hiddenMs) => (cloud.next = { hiddenMs }),
        failNextCreate: (error) => (cloud.next = { error }),
        cutNextCreate: () => (cloud.next = { isCut: true }),
        enterUnknownState() {
          const [volume] = cloud.volumes.values();
          volume.status = 'migrating';
          return () => (volume.status = 'available');
        },
        refuse: (calls, reason, message) =>
          strike(calls, { refusal: refusal(reason, 'Refused', message) }),
        hang: (calls) => strike(calls, {}),
      },
    };
  };
}
