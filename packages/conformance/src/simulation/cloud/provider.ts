// The model cloud's provider, written as a real one is: on a shared list, a batcher and a limiter.
import {
  Tokens,
  type Accepted,
  type Actuator,
  type Attempt,
  type Batcher,
  type Call,
  type Change,
  type CloudKit,
  type Observation,
  type Operation,
  type OperationStatus,
  type ProvisioningPhase,
  type RateLimiter,
  type Read,
  type Relative,
  type SharedList,
  type Target,
  type Update,
} from '@cloud-actuator/core';
import {
  decodeProviderSpec,
  MachineProviderToken,
  type Instance,
  type InstanceSpec,
  type MachineProvider,
  type Placement,
} from '@cloud-actuator/machine-api';
import { ContainerModule } from 'inversify';
import { z } from 'zod';
import { LANDING_MS, POOL_BUSY, ZONES } from './model-cloud.js';
import type { Launch, Listed, Listing, Zone } from './model-cloud.js';

const providerSpecSchema = z.object({ zone: z.enum(ZONES), revision: z.int() });

export type Write = { readonly owner: string; readonly zone: Zone } & (
  | { readonly verb: 'create'; readonly launch: Launch }
  | { readonly verb: 'update'; readonly id: string; readonly from: number; readonly to: number }
  | { readonly verb: 'delete'; readonly id: string }
);

/** The model cloud's SDK. */
export interface CloudClient {
  list(zone: Zone, signal: AbortSignal): Promise<Listing>;
  operation(id: string, signal: AbortSignal): Promise<OperationStatus>;
  write(write: Write, signal: AbortSignal): Promise<Accepted>;
}

type Spec = InstanceSpec & z.infer<typeof providerSpecSchema>;
type State = Instance & Pick<Listed, 'revision'>;

const PHASES: Readonly<Record<Exclude<Listed['state'], 'terminated'>, ProvisioningPhase>> = {
  pending: 'busy',
  running: 'ready',
  updating: 'busy',
  terminating: 'deleting',
};

/** How long the rate limiter may hold a call before it leaves. */
const LIMITER_WAIT_MS = 1000;

/** No Machine can have this name. Its entry stands in for the names that have no instance. */
const NO_INSTANCE = '*';

export function providerIdOf(id: string): string {
  return `model:///${id}`;
}

export function modelProviderModule(client: CloudClient): ContainerModule {
  return new ContainerModule(({ bind }) => {
    bind(MachineProviderToken).toDynamicValue((context): MachineProvider<Spec, State, Zone> => ({
      name: 'model',
      specKind: 'ModelProviderSpec',
      specGroups: [],
      createdCondition: 'MachineCreated',
      actuator: new ModelActuator(client, context.get(Tokens.CloudKit)),
      decode: (value) => {
        const { spec } = decodeProviderSpec(providerSpecSchema, value);
        return { ...spec, placement: placementIn(spec.zone) };
      },
    }));
  });
}

class ModelActuator implements Actuator<Spec, State, Zone> {
  readonly locationSchema = z.enum(ZONES);
  readonly landingMs = LIMITER_WAIT_MS + LANDING_MS;
  readonly flickerMs = LIMITER_WAIT_MS + LANDING_MS;

  readonly #client: CloudClient;
  readonly #reads: RateLimiter;
  readonly #writes: RateLimiter;
  readonly #zones: Readonly<Record<Zone, { list: SharedList<Listing>; direct: Batcher<Listing> }>>;

  constructor(client: CloudClient, kit: CloudKit) {
    this.#client = client;
    this.#reads = kit.rateLimiter({ burst: 20, perSecond: 10 });
    this.#writes = kit.rateLimiter({ burst: 2, perSecond: 1 });
    const readersOf = (zone: Zone): { list: SharedList<Listing>; direct: Batcher<Listing> } => ({
      list: kit.sharedList((signal) => this.#listByName(zone, signal), {
        // So small that a run has both short and whole lists.
        above: 2,
        limit: 4,
        list: async (names, signal) =>
          new Map(
            [...(await this.#listByName(zone, signal))].filter(([name]) => names.includes(name)),
          ),
      }),
      direct: kit.batcher({
        limit: 3,
        send: async (names, signal) => {
          const all = await this.#listByName(zone, signal);
          return new Map(
            names.flatMap((name) => {
              const listing = all.get(name) ?? all.get(NO_INSTANCE);
              return listing ? [[name, listing]] : [];
            }),
          );
        },
      }),
    });
    this.#zones = { flat: readersOf('flat'), pooled: readersOf('pooled') };
  }

  locate(_call: Call, { zone }: Spec): Promise<Zone> {
    return Promise.resolve(zone);
  }

  family(zone: Zone): string | undefined {
    return zone === 'pooled' ? zone : undefined;
  }

  async observe(target: Target<Zone>, read: Read): Promise<Observation<State>> {
    const { list, direct } = this.#zones[target.location];
    const { name } = target.object;
    const listing = read.direct
      ? await direct.call(name, target.signal)
      : (list.read(name, read)?.item ?? list.read(NO_INSTANCE, read)?.item);
    return listing ? observationOf(target, listing, !read.direct) : { phase: 'pending' };
  }

  poll({ signal }: Target<Zone>, { id }: Operation): Promise<OperationStatus> {
    return this.#reads.run(() => this.#client.operation(id, signal), signal);
  }

  turn({ marks }: Target<Zone>): Promise<number> {
    return Promise.resolve(this.#writes.turnOf(marks.owner));
  }

  create(target: Target<Zone>, { revision }: Spec, { token }: Attempt): Promise<Accepted> {
    const { object, location: zone, marks, signal } = target;
    const launch = { name: object.name, zone, marks, token, revision };
    return this.#write({ verb: 'create', owner: marks.owner, zone, launch }, signal);
  }

  diff(spec: Spec, state: State): Change[] {
    return spec.revision === state.revision ? [] : [{ field: 'revision' }];
  }

  fixedFields({ zone }: Spec): Record<string, unknown> {
    return { zone };
  }

  update(target: Target<Zone>, spec: Spec, { state }: Update<State>): Promise<Accepted> {
    const { location: zone, marks, signal } = target;
    const change = { id: state.instanceId, from: state.revision, to: spec.revision };
    return this.#write({ verb: 'update', owner: marks.owner, zone, ...change }, signal);
  }

  delete({ location: zone, marks, signal }: Target<Zone>, state: State): Promise<Accepted> {
    return this.#write({ verb: 'delete', owner: marks.owner, zone, id: state.instanceId }, signal);
  }

  #write(write: Write, signal: AbortSignal): Promise<Accepted> {
    return this.#writes.run(() => this.#client.write(write, signal), signal);
  }

  async #listByName(zone: Zone, signal: AbortSignal): Promise<Map<string, Listing>> {
    const all = await this.#reads.run(() => this.#client.list(zone, signal), signal);
    return new Map(
      [NO_INSTANCE, ...all.instances.map(({ name }) => name)].map((name) => [
        name,
        { ...all, instances: all.instances.filter((instance) => instance.name === name) },
      ]),
    );
  }
}

function observationOf(
  { location, marks, id, attempt }: Target<Zone>,
  { instances, isPoolBusy }: Listing,
  shared: boolean,
): Observation<State> {
  const pool: Relative = isPoolBusy
    ? { name: 'the pool', phase: 'busy', providerState: POOL_BUSY }
    : { name: 'the pool', phase: 'ready', providerState: 'Ready' };
  const common = { shared, relatives: location === 'pooled' ? [pool] : [] };
  const isKnown = (instance: Listed): boolean =>
    instance.id === id || (attempt !== undefined && instance.token === attempt);
  const cause = instances.find(isKnown)?.cause;
  const alive = instances.filter(({ state }) => state !== 'terminated');
  // The end of our own instance matters more than a stranger that has its name.
  const found =
    alive.find((instance) => instance.marks.owner === marks.owner) ??
    (cause ? undefined : alive[0]);
  if (!found || found.state === 'terminated') return { ...common, phase: 'absent', cause };
  return {
    ...common,
    phase: PHASES[found.state],
    id: found.id,
    providerState: found.state,
    marks: found.marks,
    state: {
      instanceId: found.id,
      providerId: providerIdOf(found.id),
      placement: placementIn(location),
      addresses: [{ type: 'InternalDNS', address: `${found.id}.internal` }],
      revision: found.revision,
    },
  };
}

function placementIn(zone: Zone): Placement {
  return { region: 'model', zone, instanceType: 'small' };
}
