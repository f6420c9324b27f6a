import { machineType } from '@cloud-actuator/machine-api';
import { Ec2Simulator, putSecret } from '@cloud-actuator/sandbox';
import { inPhase, machineWith } from '../harness/compute-engine.js';
import { result, type Scenario } from '../harness/results.js';
import { each, LATENCY_MS, names, NAMESPACE, secondsFor, WORK_MS } from '../harness/stage.js';

const COUNT = 200;
/** RunInstances allows 5 at once, and then 2 a second. */
const ALLOWED_SECONDS = 98;

export const ec2: Scenario = (onStage) =>
  onStage(async (stage) => {
    const cloud = await Ec2Simulator.start({
      latencyMs: LATENCY_MS,
      launchMs: WORK_MS,
      terminateMs: WORK_MS,
    });
    stage.defer(() => cloud.stop());
    const region = cloud.region('us-east-2');
    const vpc = region.addVpc();
    const value = {
      kind: 'AWSMachineProviderConfig',
      ami: { id: region.addImage({ name: 'node' }) },
      instanceType: 'm6i.large',
      placement: { region: 'us-east-2', availabilityZone: 'us-east-2a' },
      subnet: { id: region.addSubnet(vpc, 'us-east-2a', {}) },
      securityGroups: [{ id: region.addSecurityGroup(vpc, {}) }],
    };
    await putSecret(stage.kube, NAMESPACE, 'aws-cloud-credentials', { ...cloud.createKey() });
    const ended = await stage.track(machineType, inPhase('Provisioned', 'Failed'));
    const failed = await stage.track(machineType, inPhase('Failed'));
    await stage.startManager(['--aws-endpoint', cloud.url]);

    const seconds = await secondsFor(async () => {
      await each(names('worker', COUNT), (name) =>
        stage.kube.create(machineType, machineWith(name, value)),
      );
      await stage.until(() => ended.size === COUNT);
    });
    return [
      result('200 EC2 Machines', seconds, 's', Math.floor(ALLOWED_SECONDS * 1.15)),
      result('Of those, failed', failed.size, '', 0),
      result('Requests that EC2 throttled', region.throttle.refused, ''),
    ];
  });
