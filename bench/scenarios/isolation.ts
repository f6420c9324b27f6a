// 20 Machines of a healthy account, beside 200 of an account that is in trouble.

import { setTimeout as delay } from 'node:timers/promises';
import { machineType } from '@cloud-actuator/machine-api';
import type { ComputeEngineEffect } from '@cloud-actuator/sandbox';
import { gcpMachine, inPhase, PROJECT, startComputeEngine } from '../harness/compute-engine.js';
import { result, type Scenario } from '../harness/results.js';
import { each, names, secondsFor, type Stage } from '../harness/stage.js';

const TROUBLED = 'troubled-project';
const HEALTHY = 20;
const THROTTLE = { status: 429, reason: 'rateLimitExceeded', message: 'Rate Limit Exceeded' };

async function beside(stage: Stage, effect: ComputeEngineEffect | undefined): Promise<number> {
  const { cloud, flags } = await startComputeEngine(stage, [PROJECT, TROUBLED]);
  const provisioned = await stage.track(
    machineType,
    (machine) => machine.metadata.name.startsWith('healthy') && inPhase('Provisioned')(machine),
  );
  const manager = await stage.startManager(flags);
  // So that each run begins with a manager that has made a create.
  await each(names('troubled', effect ? 200 : 1), async (name) => {
    if (effect) {
      cloud.inject({ method: 'instances.insert', resource: name, times: Infinity, effect });
    }
    await stage.kube.create(machineType, gcpMachine(name, TROUBLED));
  });
  await delay(8000);
  if (effect && !cloud.calls.some(({ method }) => method === 'instances.insert')) {
    throw new Error('The troubled account has met no trouble yet');
  }
  const seconds = await secondsFor(async () => {
    await each(names('healthy', HEALTHY), (name) =>
      stage.kube.create(machineType, gcpMachine(name)),
    );
    await stage.until(() => provisioned.size === HEALTHY);
  });
  // An orderly stop would wait for the calls that hang.
  await stage.stopManager(manager, 'SIGKILL');
  return seconds;
}

export const isolation: Scenario = async (onStage) => {
  const alone = await onStage((stage) => beside(stage, undefined));
  // The shared list is read each second, so two runs can differ by that.
  const target = alone + 1;
  return [
    result('20 Machines', alone, 's'),
    result(
      'The same, beside a throttled account',
      await onStage((stage) => beside(stage, { refuse: THROTTLE })),
      's',
      target,
    ),
    result(
      'The same, beside an account that hangs',
      await onStage((stage) => beside(stage, { reply: 'hang' })),
      's',
      target,
    ),
  ];
};
