import {
  controllerOf,
  editObject,
  listAll,
  unlessMissing,
  wishesOf,
  type Action,
  type ControllerDefinition,
  type Pass,
} from '@cloud-actuator/core';
import { machineType } from '../machine/schema.js';
import { isDeleting } from '../objects.js';
import type { Services } from '../services.js';
import { machineSetType, type MachineSet } from './schema.js';

const FINALIZER = 'cloud-actuator.dev/keep-machines';

/** Makes a set's annotations hold for its deletion, which the garbage collector would extend to its Machines. */
export class SetOrphaner implements ControllerDefinition<MachineSet> {
  readonly name = 'MachineSetPolicy';
  readonly type = machineSetType;
  readonly isSafeToPlan = true;
  readonly #services: Services;

  constructor(services: Services) {
    this.#services = services;
  }

  concerns(set: MachineSet): boolean {
    return isHeld(set) || (needsHolding(set) && !isDeleting(set));
  }

  async reconcile(pass: Pass<MachineSet>): Promise<Action> {
    const set = pass.object;
    const { paused, policy } = wishesOf(set);
    const isLeaving = isDeleting(set) && !paused && policy !== 'unknown';
    if (isLeaving && policy !== 'manage') await this.#disown(pass);
    await editObject(this.#services.kube, machineSetType, pass, ({ metadata }) => {
      const others = (metadata.finalizers ?? []).filter((name) => name !== FINALIZER);
      if (isLeaving || !needsHolding(set)) metadata.finalizers = others;
      else if (!isHeld(set) && metadata.deletionTimestamp === undefined) {
        metadata.finalizers = [...others, FINALIZER];
      }
    });
    return { type: 'done' };
  }

  /** Read live, since a Machine that the cache misses would be deleted. */
  async #disown({ object: { metadata: set }, signal }: Pass<MachineSet>): Promise<void> {
    const { kube } = this.#services;
    const { items } = await listAll(kube, machineType, { namespace: set.namespace, signal });
    for (const { metadata } of items.filter((machine) => controllerOf(machine)?.uid === set.uid)) {
      const ownerReferences = metadata.ownerReferences?.filter(({ uid }) => uid !== set.uid);
      await unlessMissing(
        kube.patch(
          machineType,
          metadata,
          { metadata: { uid: metadata.uid, ownerReferences } },
          { signal },
        ),
      );
    }
  }
}

function isHeld({ metadata }: MachineSet): boolean {
  return metadata.finalizers?.includes(FINALIZER) === true;
}

function needsHolding(set: MachineSet): boolean {
  const { paused, policy } = wishesOf(set);
  return paused || policy !== 'manage';
}
