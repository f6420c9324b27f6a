import { MACHINE_FINALIZER, type Machine } from '@cloud-actuator/machine-api';
import type { Listed, ModelCloud } from '../cloud/model-cloud.js';
import type { Write } from '../cloud/provider.js';
import type { Cluster } from '../world/cluster.js';
import { valueOf } from '../world/user.js';
import { SECOND } from '../world/virtual-clock.js';
import type { World } from '../world/world.js';
import { describeMachine, isDeleting } from './machines.js';

export type Work = 'write' | 'Kubernetes read' | 'cloud read';

/** When the needs for a Machine's writes arose. */
interface Needs {
  readonly create: number;
  delete?: number;
  /** By revision. */
  readonly edits: Map<number, number>;
}

/** However slow the calls between a read and its write, they take less than this. */
const OLDEST_READ_MS = 90 * SECOND;

/** Judges each thing as it happens, by the ground truth and never by what a manager believes. */
export class Referee {
  /** Hears of all that the managers do, but for renewing the lease. */
  onWork?: (work: Work, label: string) => void;

  readonly #world: World;
  readonly #cluster: Cluster;
  readonly #cloud: ModelCloud;
  readonly #needs = new Map<string, Needs>();
  /** When each manager last heard back from a write to each Machine, or to the pool. */
  readonly #lastWrites = new Map<string, number>();
  /** A Node that joins during a deletion can lose the race with it, so only these must be drained. */
  readonly #wasLinkedWhenDeleted = new Set<string>();
  #leader?: string;

  constructor(world: World, cluster: Cluster, cloud: ModelCloud) {
    this.#world = world;
    this.#cluster = cluster;
    this.#cloud = cloud;
    cloud.listeners.push({ launched: (instance) => this.#launched(instance) });
    cluster.machines.listeners.push((before, after) => {
      if (after) this.#changed(before, after);
      else if (before) this.#removed(before);
    });
  }

  worked(work: Work, label: string): void {
    this.onWork?.(work, label);
  }

  leaseWrittenBy(manager: string): void {
    if (manager !== this.#leader) this.#world.trace.note(manager, 'takes the lease');
    this.#leader = manager;
  }

  writeSent(manager: string, write: Write, label: string): void {
    const { trace } = this.#world;
    if (manager !== this.#leader) {
      trace.violate('one leader', `${manager} sent ${label} without the lease`);
    }
    if (write.verb !== 'create' && this.#cloud.find(write.id).listed.marks.owner !== write.owner) {
      trace.violate('never leaked', `${label} was sent for a stranger's instance`);
    }
    this.#judgeTiming(manager, write, label);
    if (write.verb === 'delete') this.#judgeDelete(write.owner, write.id);
  }

  writeEnded(manager: string, write: Write): void {
    this.#lastWrites.set(familyOf(manager, write), this.#world.clock.now());
  }

  /**
   * No manager can know of an operation that begins after its read. But that read must be later than
   * the need for the write and than the manager's last write, so it shows whatever began before those.
   */
  #judgeTiming(manager: string, write: Write, label: string): void {
    const knownUntil = Math.max(
      this.#needOf(write) ?? 0,
      this.#lastWrites.get(familyOf(manager, write)) ?? 0,
      this.#world.clock.now() - OLDEST_READ_MS,
    );
    const { trace } = this.#world;
    if ((this.#cloud.poolBusySince(write.zone) ?? Infinity) < knownUntil) {
      trace.violate('never while busy', `${label} was sent while the pool was busy`);
    }
    if (write.verb === 'create') return;
    const { listed, busySince } = this.#cloud.find(write.id);
    if (!['running', 'terminated'].includes(listed.state) && busySince < knownUntil) {
      trace.violate('never while busy', `${label} was sent while it was ${listed.state}`);
    }
  }

  #needOf(write: Write): number | undefined {
    const needs = this.#needs.get(write.owner);
    return write.verb === 'update' ? needs?.edits.get(write.from + 1) : needs?.[write.verb];
  }

  #judgeDelete(owner: string, id: string): void {
    if (this.#cloud.find(id).listed.state === 'terminated') return;
    const machine = this.#cluster.machineOf(owner);
    const broken = (why: string): void =>
      this.#world.trace.violate('orderly deletion', `${id} was deleted though ${why}`);
    if (!machine || !isDeleting(machine)) broken('its Machine is not being deleted');
    else if (machine.spec?.lifecycleHooks?.preTerminate) broken('a hook holds it');
    else if (
      machine.status?.nodeRef?.name === id &&
      this.#cluster.pods.all.some(({ spec }) => spec?.nodeName === id) &&
      this.#wasLinkedWhenDeleted.has(owner)
    ) {
      broken('its Node is not drained');
    }
  }

  #launched({ id, name, marks }: Listed): void {
    const { trace } = this.#world;
    const ids = this.#cloud.ownedBy(marks.owner).map((instance) => instance.id);
    if (ids.length > 1) trace.violate('never two', `${name} has ${ids.join(' and ')}`);
    if (!this.#cluster.machineOf(marks.owner)?.metadata.finalizers?.includes(MACHINE_FINALIZER)) {
      trace.violate('never leaked', `${id} was made for ${name}, which no finalizer holds`);
    }
  }

  #changed(before: Machine | undefined, after: Machine): void {
    const { clock, trace } = this.#world;
    const owner = this.#cluster.ownerOf(after);
    const needs: Needs = this.#needs.get(owner) ?? { create: clock.now(), edits: new Map() };
    this.#needs.set(owner, needs);
    const revision = Number(valueOf(after).revision);
    if (!needs.edits.has(revision)) needs.edits.set(revision, clock.now());
    if (isDeleting(after) && needs.delete === undefined) {
      needs.delete = clock.now();
      if (after.status?.nodeRef) this.#wasLinkedWhenDeleted.add(owner);
    }
    const description = describeMachine(after);
    if (!before || describeMachine(before) !== description) trace.note('object', description);
  }

  #removed(machine: Machine): void {
    const { trace } = this.#world;
    const { name } = machine.metadata;
    const owner = this.#cluster.ownerOf(machine);
    this.#needs.delete(owner);
    this.#wasLinkedWhenDeleted.delete(owner);
    trace.note('object', `Machine ${name} is gone`);
    const [left] = this.#cloud.ownedBy(owner);
    if (left) trace.violate('never leaked', `${name} is gone, and ${left.id} is ${left.state}`);
  }
}

function familyOf(manager: string, { zone, owner }: Write): string {
  return `${manager} ${zone === 'pooled' ? zone : owner}`;
}
