import type { SimulatedCluster } from './cluster.js';
import { AksError, refuseIf } from './errors.js';
import type { Provisioned } from './provisioned.js';

/** What a well-behaved caller would have waited for. */
export interface Obstacle {
  /** A running provisioning state, or `Stopped`. */
  readonly state: string;
  readonly busySince: number;
  /** Whether it was begun through a cluster's handle, and not through the API. */
  readonly isOutside: boolean;
}

/** A write that should have waited. */
export interface WriteWhileBusy extends Obstacle {
  readonly at: number;
  readonly method: string;
  readonly resource: string;
}

export interface Write {
  /** Absent in a write to the cluster itself. */
  readonly pool?: string;
  readonly isDelete: boolean;
}

export function obstacleTo(
  cluster: SimulatedCluster,
  { pool, isDelete }: Write,
  now: number,
): Obstacle | undefined {
  const busy = busyResource(cluster, pool);
  const isBarredByStop = cluster.isStopped && (pool !== undefined || !isDelete);
  if (!busy && !isBarredByStop) return undefined;
  const { operation } = busy ?? cluster.stored;
  // A state that was edited in has no operation behind it.
  const isItsCause = busy ? operation?.isRunning : operation?.work.state === 'Stopping';
  const cause = isItsCause ? operation : undefined;
  return {
    state: busy?.state ?? 'Stopped',
    busySince: cause?.startedAt ?? now,
    isOutside: !cause || cause.work.isOutside === true,
  };
}

/** Refuses a PUT or PATCH that the state of the cluster or the pool does not allow. */
export function checkWritable(cluster: SimulatedCluster, pool?: string): void {
  const busy = busyResource(cluster, pool);
  if (busy) throw inProgress(busy);
  checkRunning(cluster);
  const target = pool === undefined ? undefined : cluster.storedPool(pool);
  refuseIf(
    cluster.stored.isDeletionBegun || target?.isDeletionBegun,
    'OperationNotAllowed',
    'The deletion of this resource has begun. The only operation allowed is to delete it again.',
  );
}

export function checkPoolDeletable(cluster: SimulatedCluster): void {
  if (cluster.stored.state === 'Deleting') throw inProgress(cluster.stored);
  if (cluster.stored.state !== 'Starting') checkRunning(cluster);
}

function checkRunning({ isStopped }: SimulatedCluster): void {
  refuseIf(
    isStopped,
    'OperationNotAllowed',
    'Operations are not allowed while the managed cluster is not in the Running power state.',
  );
}

function busyResource(cluster: SimulatedCluster, pool?: string): Provisioned | undefined {
  const pools = pool === undefined ? cluster.storedPools : [cluster.storedPool(pool)];
  return [cluster.stored, ...pools].find((resource) => resource?.isBusy);
}

function inProgress({ path, parent, state, operation }: Provisioned): AksError {
  const details = operation
    ? ` (operation ID: ${operation.id}, started on UTC ${new Date(operation.startedAt).toISOString()})`
    : '';
  return new AksError(
    409,
    'OperationNotAllowed',
    `Operation is not allowed because there's an in progress ${state} operation${details} on the ${parent ? 'agent pool' : 'managed cluster'} ${path}. Please wait for it to finish before starting a new operation.`,
  );
}
