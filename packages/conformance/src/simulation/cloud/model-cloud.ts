import {
  refusal,
  type Accepted,
  type Failure,
  type Marks,
  type OperationStatus,
} from '@cloud-actuator/core';
import type { Dice } from '../world/dice.js';
import { MINUTE, SECOND } from '../world/virtual-clock.js';
import type { World } from '../world/world.js';

/**
 * `flat` is like EC2: instances have no parent, and a write gives no operation. `pooled` is like AKS:
 * they share a pool, which every write keeps busy for a while, and a write gives an operation.
 */
export const ZONES = ['flat', 'pooled'] as const;
export type Zone = (typeof ZONES)[number];

/** An instance shows in every read at most this long after its create was sent. */
export const LANDING_MS = MINUTE;
export const POOL_BUSY = 'Rebalancing';
export const STOCKOUT = 'The zone has no room left';

/** An instance as a read shows it. */
export interface Listed {
  readonly id: string;
  /** Several instances can have the same one. */
  readonly name: string;
  readonly zone: Zone;
  readonly marks: Partial<Marks>;
  readonly token?: string;
  state: 'pending' | 'running' | 'updating' | 'terminating' | 'terminated';
  /** The one thing that an update changes. */
  revision: number;
  /** Why it was terminated, if nobody asked for that. */
  cause?: Failure;
}

export interface Instance {
  readonly listed: Listed;
  readonly visibleAt: number;
  /** Until then, a read may miss it even after another has shown it. */
  readonly steadyAt: number;
  /** When it last stopped being `running`, or was made. */
  busySince: number;
  isHung?: boolean;
  launch?: Accepted;
}

export interface Listing {
  readonly instances: readonly Listed[];
  readonly isPoolBusy: boolean;
}

export type Launch = Pick<Listed, 'name' | 'zone' | 'marks' | 'token' | 'revision'>;

export interface CloudListener {
  launched?(instance: Listed): void;
  changed?(): void;
  /** A failure that no reply carried. */
  failed?(instance: Listed, failure: Failure): void;
}

/** The ground truth: a cloud with every trait that makes the guarantees hard. */
export class ModelCloud {
  readonly instances: Instance[] = [];
  readonly listeners: CloudListener[] = [];
  /** Until then, the flat zone refuses every create. */
  stockoutUntil = 0;

  readonly #world: World;
  readonly #dice: Dice;
  readonly #operations = new Map<string, OperationStatus>();
  readonly #pool = { busySince: 0, jobs: 0 };

  constructor(world: World) {
    this.#world = world;
    this.#dice = world.dice.fork('cloud');
  }

  /** Since when the zone's pool has been busy, if it is. */
  poolBusySince(zone: Zone): number | undefined {
    return zone === 'pooled' && this.#pool.jobs > 0 ? this.#pool.busySince : undefined;
  }

  /** The instances with this owner's mark that still cost money. */
  ownedBy(owner: string | undefined): Listed[] {
    return this.instances
      .map(({ listed }) => listed)
      .filter(({ marks, state }) => marks.owner === owner && state !== 'terminated');
  }

  find(id: string): Instance {
    const instance = this.instances.find(({ listed }) => listed.id === id);
    if (!instance) throw new Error(`There never was an instance ${id}`);
    return instance;
  }

  list(zone: Zone): Listing {
    const { clock, faults } = this.#world;
    const now = clock.now();
    const instances = this.instances
      .filter(({ listed, visibleAt }) => listed.zone === zone && now >= visibleAt)
      .filter(({ listed, steadyAt }) => now >= steadyAt || !faults.strikes('flicker', listed.id))
      .map(({ listed }) => ({ ...listed }));
    return { instances, isPoolBusy: this.poolBusySince(zone) !== undefined };
  }

  operation(id: string): OperationStatus {
    const status = this.#operations.get(id);
    const isForgotten =
      status?.status === 'succeeded' && this.#world.faults.strikes('forgotten-operation', id);
    return !status || isForgotten ? { status: 'forgotten' } : status;
  }

  /** A token that has made an instance gives that instance again, whatever has become of it. */
  launch(request: Launch, sentAt: number): Accepted {
    const { clock, faults } = this.#world;
    const earlier = this.instances.find(({ listed }) => listed.token === request.token)?.launch;
    if (earlier) return earlier;
    this.#refuseIfBusy(request);
    const isSoldOut = request.zone === 'flat' && clock.now() < this.stockoutUntil;
    if (isSoldOut || faults.strikes('refused-create', request.name)) {
      throw refusal('capacity', 'NoCapacity', STOCKOUT);
    }
    const steadyAt = sentAt + LANDING_MS;
    const visibleAt = faults.strikes('late-visibility', request.name)
      ? this.#dice.between(clock.now(), steadyAt)
      : clock.now();
    const instance = this.#add({ ...request, state: 'pending' }, visibleAt, steadyAt);
    const { listed } = instance;
    const failure = faults.strikes('failed-create', listed.id)
      ? failureOf('capacity', `${listed.id} found no host to start on`)
      : undefined;
    instance.launch = this.#operate(instance, 'pending', failure, () => {
      if (failure) Object.assign(listed, { state: 'terminated', cause: failure });
    });
    for (const listener of this.listeners) listener.launched?.(listed);
    return instance.launch;
  }

  revise(id: string, revision: number): Accepted {
    return this.#change(id, 'updating', (listed) => (listed.revision = revision));
  }

  terminate(id: string): Accepted {
    if (this.find(id).listed.state === 'terminated') return {};
    return this.#change(id, 'terminating', (listed) => (listed.state = 'terminated'));
  }

  /** Someone else's instance, unmarked or marked as theirs. */
  addStranger(name: string, zone: Zone, marks: Partial<Marks>): void {
    this.#add({ name, zone, marks, revision: 0, state: 'running' }, 0, 0);
  }

  /** Takes a running instance away, as a spot market does. */
  reclaim({ listed }: Instance): void {
    listed.state = 'terminated';
    listed.cause = failureOf('unavailable', `${listed.id} was reclaimed`);
    this.#announce(listed, listed.cause);
  }

  /** An outside operation on a running instance. */
  occupy(instance: Instance, ms: number): void {
    this.#keepBusy(instance, 'updating', ms, () => undefined);
  }

  /** An outside operation on the pool. Returns what ends it. */
  occupyPool(): () => void {
    if (this.#pool.jobs++ === 0) this.#pool.busySince = this.#world.clock.now();
    return () => {
      this.#pool.jobs--;
    };
  }

  /** The instance runs on, but its kubelet is heard from no more. */
  hang(instance: Instance): void {
    instance.isHung = true;
    this.#announce(instance.listed);
  }

  #add(fields: Omit<Listed, 'id'>, visibleAt: number, steadyAt: number): Instance {
    const listed = { ...fields, id: `i-${this.instances.length + 1}` };
    const instance = { listed, visibleAt, steadyAt, busySince: this.#world.clock.now() };
    this.instances.push(instance);
    return instance;
  }

  #refuseIfBusy({ name, zone }: Pick<Listed, 'name' | 'zone'>, isItselfBusy = false): void {
    const isBusy = isItselfBusy || this.poolBusySince(zone) !== undefined;
    if (isBusy || this.#world.faults.strikes('cloud-conflict', name)) {
      throw refusal('conflict', 'OperationInProgress', 'Another operation is in progress');
    }
  }

  #change(id: string, state: Listed['state'], apply: (listed: Listed) => void): Accepted {
    const instance = this.find(id);
    const { listed } = instance;
    this.#refuseIfBusy(listed, listed.state !== 'running');
    // Only an operation could tell of the failure.
    const failure =
      listed.zone === 'pooled' && this.#world.faults.strikes('failed-operation', id)
        ? failureOf('unavailable', `${id} broke off ${state}`)
        : undefined;
    return this.#operate(instance, state, failure, () => {
      if (!failure) apply(listed);
    });
  }

  #operate(
    instance: Instance,
    state: Listed['state'],
    failure: Failure | undefined,
    finish: () => void,
  ): Accepted {
    const { id, zone } = instance.listed;
    const operation = zone === 'pooled' ? `op-${this.#operations.size + 1}` : undefined;
    if (operation !== undefined) {
      this.#operations.set(operation, { status: 'running' });
      this.#world.clock.after(this.#dice.between(SECOND / 2, 3 * SECOND), this.occupyPool());
    }
    this.#keepBusy(instance, state, this.#dice.between(SECOND, 8 * SECOND), () => {
      finish();
      if (operation === undefined) return;
      this.#operations.set(
        operation,
        failure ? { status: 'failed', failure } : { status: 'succeeded' },
      );
    });
    return { id, operation };
  }

  #keepBusy(instance: Instance, state: Listed['state'], ms: number, finish: () => void): void {
    const { clock } = this.#world;
    const { listed } = instance;
    listed.state = state;
    instance.busySince = clock.now();
    this.#announce(listed);
    clock.after(ms, () => {
      listed.state = 'running';
      finish();
      this.#announce(listed, listed.cause);
    });
  }

  #announce(listed: Listed, failure?: Failure): void {
    const { id, name, state, revision } = listed;
    this.#world.trace.note('cloud', `${id} (${name}) is ${state}, at revision ${revision}`);
    for (const listener of this.listeners) {
      listener.changed?.();
      if (failure) listener.failed?.(listed, failure);
    }
  }
}

function failureOf(reason: Failure['reason'], message: string): Failure {
  return { reason, code: 'InstanceFault', message };
}
