import { digest } from '@cloud-actuator/core';
import { unexplained, unsettled } from './checks/expectations.js';
import { FailureLedger } from './checks/failure-ledger.js';
import { Referee } from './checks/referee.js';
import { ModelCloud, ZONES } from './cloud/model-cloud.js';
import type { Surroundings } from './manager/replica.js';
import { LONGEST_INCIDENT_MS, Storm } from './storm.js';
import { Cluster } from './world/cluster.js';
import type { Fault } from './world/faults.js';
import type { Rule, Violation } from './world/trace.js';
import { User } from './world/user.js';
import { MINUTE, SECOND } from './world/virtual-clock.js';
import { createWorld, type World } from './world/world.js';

export interface Run {
  readonly seed: number;
  readonly violation?: Violation;
  readonly fired: ReadonlyMap<Fault, number>;
  readonly trace: readonly string[];
  /** Of the trace. */
  readonly digest: string;
}

const HEAD_START_MS = 20 * SECOND;
const STORM_MS = [30 * SECOND, 120 * SECOND] as const;
/** Longer than any backoff of a Machine. */
const EXPLAINED_WITHIN_MS = 7 * MINUTE;
/** A set whose Machines kept failing waits up to half an hour before it tries again. */
const SETTLED_WITHIN_MS = 45 * MINUTE;
/** Time costs renewals of the lease, so only some runs stay quiet for long enough to span a resync. */
const QUIET_MS = [MINUTE, MINUTE, MINUTE, MINUTE, 11 * MINUTE];
const IDLE_LIST_INTERVAL_MS = 30 * SECOND;

/** One whole run, which depends on nothing but the seed. Run only one in a thread at a time. */
export async function runSeed(seed: number): Promise<Run> {
  const world = createWorld(seed);
  const cloud = new ModelCloud(world);
  const cluster = new Cluster(world, cloud);
  const surroundings = { world, cloud, cluster, referee: new Referee(world, cluster, cloud) };
  const ledger = new FailureLedger(world, cluster, cloud);
  const user = new User(cluster, world.dice.fork('user'));
  await cluster.open();

  await storm(surroundings, user);
  await blockade(surroundings, ledger);
  await recovery(surroundings, user);
  await quiet(surroundings);

  const { lines: trace, violation } = world.trace;
  return { seed, violation, fired: world.faults.fired, trace, digest: digest(...trace) };
}

async function storm(surroundings: Surroundings, user: User): Promise<void> {
  const { world } = surroundings;
  const dice = world.dice.fork('stages');
  user.addHealthCheck();
  user.addSet();
  user.addMachine();
  const weather = new Storm(surroundings, user);
  weather.startManagers();
  // Updates and deletes need instances, which a storm is slow to let through.
  if (dice.chance(0.75)) await pass(world, HEAD_START_MS);
  world.trace.note('stage', 'storm');
  weather.begin();
  await pass(world, dice.between(...STORM_MS));
  world.faults.isStormy = false;
}

/** The faults are over, but the cloud stays in the way, so every wait has time to show. */
async function blockade(surroundings: Surroundings, ledger: FailureLedger): Promise<void> {
  const { world, cluster, cloud } = surroundings;
  world.trace.note('stage', 'blockade');
  const freePool = cloud.occupyPool();
  cloud.stockoutUntil = Infinity;
  await pass(world, LONGEST_INCIDENT_MS);
  await eventually(world, 'never silent', EXPLAINED_WITHIN_MS, () => [
    ...unexplained(cluster, cloud),
    ...ledger.unshown,
  ]);
  freePool();
  cloud.stockoutUntil = 0;
}

async function recovery({ world, cluster, cloud }: Surroundings, user: User): Promise<void> {
  world.trace.note('stage', 'recovery');
  user.relent();
  await pass(world, SECOND);
  await eventually(world, 'settles', SETTLED_WITHIN_MS, () => unsettled(cluster, cloud));
  // For the last status writes, and for the lists to slow down.
  await pass(world, MINUTE);
}

async function quiet({ world, cluster, cloud, referee }: Surroundings): Promise<void> {
  world.trace.note('stage', 'quiet');
  const quietMs = world.dice.fork('quiet').pick(QUIET_MS) ?? 0;
  let listsLeft = ZONES.length * (quietMs / IDLE_LIST_INTERVAL_MS + 1);
  referee.onWork = (work, label) => {
    if (work === 'cloud read' && listsLeft-- > 0) return;
    world.trace.violate('never idle work', `All was settled, and then came: ${label}`);
  };
  await pass(world, quietMs);
  await eventually(world, 'settles', 0, () => unsettled(cluster, cloud));
}

function pass({ clock, trace }: World, ms: number): Promise<void> {
  return clock.advance(ms, () => trace.violation !== undefined);
}

async function eventually(
  world: World,
  rule: Rule,
  withinMs: number,
  complaints: () => readonly string[],
): Promise<void> {
  const giveUpAt = world.clock.now() + withinMs;
  while (!world.trace.violation && complaints().length > 0) {
    if (world.clock.now() >= giveUpAt) world.trace.violate(rule, complaints().join('; '));
    await pass(world, 5 * SECOND);
  }
}
