// What must become true once things have had time. Each function lists what is not true yet.
import { controllerOf, wishesOf } from '@cloud-actuator/core';
import type { Machine, MachineSet } from '@cloud-actuator/machine-api';
import { POOL_BUSY, STOCKOUT, type ModelCloud } from '../cloud/model-cloud.js';
import { providerIdOf } from '../cloud/provider.js';
import type { Cluster } from '../world/cluster.js';
import { MOVED, valueOf } from '../world/user.js';
import { describeMachine, hasFailed, isDeleting, settledOf } from './machines.js';

/** While the pool stays busy and the flat zone sold out, whatever they hold up must say so. */
export function unexplained(cluster: Cluster, cloud: ModelCloud): string[] {
  return cluster.machines.all.flatMap((machine) => {
    const { status, message = '' } = settledOf(machine) ?? {};
    const words = wordsOwed(machine, cluster, cloud);
    if (words === undefined || (status === 'False' && message.includes(words))) return [];
    return `${describeMachine(machine)}. It should say why it waits: ${words}`;
  });
}

/** Nothing is owed by a Machine that has all it wants, and any reason will do for an empty string. */
function wordsOwed(machine: Machine, cluster: Cluster, cloud: ModelCloud): string | undefined {
  const [instance] = cloud.ownedBy(cluster.ownerOf(machine));
  const { zone, revision } = valueOf(machine);
  if (!isDeleting(machine) && instance && instance.revision === revision) return undefined;
  const hasOtherReason =
    isDeleting(machine) ||
    hasFailed(machine) ||
    wishesOf(machine).paused ||
    wasMoved(machine) ||
    (!instance && hasNamesake(machine, cloud));
  if (hasOtherReason) return '';
  return zone === 'pooled' ? POOL_BUSY : STOCKOUT;
}

/** Once nothing is in the way, every object must reach its goal, or an end that only a person can change. */
export function unsettled(cluster: Cluster, cloud: ModelCloud): string[] {
  return [
    ...cluster.machines.all
      .filter((machine) => !isAtRest(machine, cluster, cloud))
      .map(describeMachine),
    ...cluster.sets.all
      .filter((set) => !isFull(set, cluster))
      .map(({ metadata, status }) => `MachineSet ${metadata.name} has ${JSON.stringify(status)}`),
  ];
}

function isAtRest(machine: Machine, cluster: Cluster, cloud: ModelCloud): boolean {
  if (isDeleting(machine)) return false;
  const owner = controllerOf(machine);
  if (!owner) {
    const isShutOut = settledOf(machine)?.reason === 'NotOwned' && hasNamesake(machine, cloud);
    const hasInstance = cloud.ownedBy(cluster.ownerOf(machine)).length > 0;
    return (
      hasFailed(machine) || (isShutOut && !hasInstance) || isInService(machine, cluster, cloud)
    );
  }
  // A set's Machine that is anything less is for the health check to replace.
  const hasSet = cluster.sets.all.some(({ metadata }) => metadata.uid === owner.uid);
  return hasSet && isInService(machine, cluster, cloud);
}

function isInService(machine: Machine, cluster: Cluster, cloud: ModelCloud): boolean {
  const [instance] = cloud.ownedBy(cluster.ownerOf(machine));
  if (instance?.state !== 'running' || instance.revision !== valueOf(machine).revision) {
    return false;
  }
  const { status, reason } = settledOf(machine) ?? {};
  const isMisplaced = instance.zone !== valueOf(machine).zone;
  const { phase, nodeRef } = machine.status ?? {};
  const hasNode = cluster.nodes.all.some(({ metadata }) => metadata.name === instance.id);
  return (
    (isMisplaced ? reason === 'ReplacementRequired' : status === 'True') &&
    machine.spec?.providerID === providerIdOf(instance.id) &&
    (hasNode ? phase === 'Running' && nodeRef?.name === instance.id : isHung(instance.id, cloud))
  );
}

function isFull({ metadata, spec, status }: MachineSet, cluster: Cluster): boolean {
  const members = cluster.machines.all.filter(
    (machine) => controllerOf(machine)?.uid === metadata.uid,
  );
  const ready = members.filter((machine) => {
    const name = machine.status?.nodeRef?.name;
    const node = cluster.nodes.all.find((candidate) => candidate.metadata.name === name);
    return node?.status?.conditions?.[0]?.status === 'True';
  });
  return [members.length, ready.length, status?.replicas, status?.readyReplicas ?? 0].every(
    (count) => count === spec?.replicas,
  );
}

function isHung(id: string, cloud: ModelCloud): boolean {
  return cloud.find(id).isHung === true;
}

function wasMoved({ metadata }: Machine): boolean {
  return metadata.annotations?.[MOVED] !== undefined;
}

function hasNamesake({ metadata }: Machine, cloud: ModelCloud): boolean {
  return cloud.instances.some(({ listed }) => listed.name === metadata.name && !listed.token);
}
