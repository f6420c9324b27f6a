import { nodeType } from '@cloud-actuator/core';
import { machineSetType, machineType, type Machine } from '@cloud-actuator/machine-api';
import { ZONES, type Instance } from './cloud/model-cloud.js';
import type { Write } from './cloud/provider.js';
import { Replica, type Supervisor, type Surroundings } from './manager/replica.js';
import type { Dice } from './world/dice.js';
import { INCIDENTS, type Incident } from './world/faults.js';
import { valueOf, type User } from './world/user.js';
import { SECOND } from './world/virtual-clock.js';

/** Makes an incident happen and says to whom, or gives `undefined` if there is nobody it could happen to. */
type Strike = () => string | undefined;
type Process = NonNullable<Replica['process']>;

/** Users are busier than the faults, and are there in every seed. */
const ROUTINE: readonly Incident[] = ['creation', 'creation', 'edit', 'edit', 'deletion'];
/** No incident lasts longer. */
export const LONGEST_INCIDENT_MS = 60 * SECOND;

/** Runs the managers, and makes things happen to them, to the cloud and to the objects. */
export class Storm implements Supervisor {
  readonly #surroundings: Surroundings;
  readonly #user: User;
  readonly #dice: Dice;
  readonly #replicas: readonly Replica[];
  #processes = 0;

  constructor(surroundings: Surroundings, user: User) {
    this.#surroundings = surroundings;
    this.#user = user;
    this.#dice = surroundings.world.dice.fork('storm');
    this.#replicas = [new Replica(surroundings, this), new Replica(surroundings, this)];
  }

  startManagers(): void {
    for (const replica of this.#replicas) replica.start();
  }

  /** It goes on until the faults are told that it is over. */
  begin(): void {
    const { clock, faults } = this.#surroundings.world;
    faults.isStormy = true;
    const incidents = [...ROUTINE, ...INCIDENTS.filter((incident) => faults.includes(incident))];
    const strikes = this.#strikes();
    const next = (): void => {
      const incident = this.#dice.pick(incidents);
      if (!faults.isStormy || !incident) return;
      const victim = strikes[incident]();
      if (victim !== undefined) faults.count(incident, victim);
      clock.after(this.#dice.between(0, 8 * SECOND), next);
    };
    clock.after(SECOND, next);
  }

  nextName(): string {
    return `manager-${++this.#processes}`;
  }

  /** Chance alone would seldom hit the short time for which a write is in flight. */
  onWrite(replica: Replica, { verb, owner }: Write): void {
    const { world, cluster } = this.#surroundings;
    const { process } = replica;
    const machine = cluster.machineOf(owner);
    const soon = (act: () => void): void => void world.clock.after(this.#dice.between(0, 300), act);
    if (process && world.faults.strikes('crash-in-flight', process.name)) {
      soon(() => replica.kill(process));
    }
    if (verb !== 'create' || !machine) return;
    if (world.faults.strikes('deletion-in-flight', machine.metadata.name)) {
      soon(() => this.#user.delete(machineType, machine));
    }
  }

  #strikes(): Record<Incident, Strike> {
    const { world, cluster, cloud } = this.#surroundings;
    const [user, dice] = [this.#user, this.#dice];
    const span = (): number => dice.between(2 * SECOND, LONGEST_INCIDENT_MS);
    const until = (): number => world.clock.now() + span();
    const toOneOf =
      <T>(candidates: () => readonly T[], act: (victim: T) => string): Strike =>
      () => {
        const victim = dice.pick(candidates());
        return victim === undefined ? undefined : act(victim);
      };
    const toMachine = (act: (machine: Machine) => string): Strike =>
      toOneOf(() => cluster.machines.all, act);
    const toInstance = (act: (instance: Instance) => void): Strike =>
      toOneOf(
        () => cloud.instances.filter(({ listed }) => listed.token && listed.state === 'running'),
        (instance) => (act(instance), instance.listed.id),
      );
    const toManager = (act: (process: Process, replica: Replica) => void): Strike =>
      toOneOf(
        // No lease can cover a freeze that falls between its last check and the send.
        () =>
          this.#replicas.flatMap((replica) => {
            const { process } = replica;
            return process?.clock.isRunning && !process.clock.isAboutToSend
              ? [{ process, replica }]
              : [];
          }),
        ({ process, replica }) => (act(process, replica), process.name),
      );

    return {
      crash: toManager((_process, replica) => replica.kill()),
      handover: toManager(({ manager }) => void manager.stop()),
      freeze: toManager(({ clock }) => clock.freeze(span())),
      partition: toManager(({ kube }) => (kube.cutUntil = until())),
      'stale-cache': toManager(({ kube }) => {
        for (const { kind } of [machineType, machineSetType, nodeType]) {
          if (dice.chance(0.6)) kube.staleUntil.set(kind, until());
        }
      }),
      'busy-instance': toInstance((instance) => cloud.occupy(instance, span())),
      'busy-parent': () => (world.clock.after(span(), cloud.occupyPool()), 'the pool'),
      stockout: () => ((cloud.stockoutUntil = until()), 'the flat zone'),
      stranger: toMachine((machine) => {
        const zone = ZONES.find((known) => known === valueOf(machine).zone) ?? 'flat';
        const marks = dice.chance(0.5) ? {} : { owner: 'someone else', cluster: 'demo' };
        cloud.addStranger(machine.metadata.name, zone, marks);
        return `named ${machine.metadata.name} in ${zone}`;
      }),
      vanishing: toInstance((instance) => cloud.reclaim(instance)),
      'hung-node': toInstance((instance) => cloud.hang(instance)),
      creation: () => (dice.chance(0.8) ? user.addMachine() : user.addSet()),
      edit: toMachine((machine) => user.edit(machine)),
      'invalid-edit': toMachine((machine) => user.spoil(machine)),
      move: toMachine((machine) => user.move(machine)),
      pause: toMachine((machine) => user.togglePause(machine)),
      deletion: toMachine((machine) => user.delete(machineType, machine)),
      scaling: toOneOf(
        () => cluster.sets.all,
        (set) => user.scale(set),
      ),
      'set-deletion': toOneOf(
        () => cluster.sets.all,
        (set) => user.delete(machineSetType, set),
      ),
    };
  }
}
