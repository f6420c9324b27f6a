import type { Machine } from '@cloud-actuator/machine-api';
import { ComputeEngineSimulator } from '@cloud-actuator/sandbox';
import { machineWith } from './cluster.js';

export const PROJECT = 'demo-project';
export const ZONE = 'us-east1-b';

export async function startComputeEngine(): Promise<ComputeEngineSimulator> {
  const cloud = await ComputeEngineSimulator.start({ createMs: 500, deleteMs: 500 });
  cloud.addProject(PROJECT, {
    subnetworks: [{ name: 'nodes', network: 'demo' }],
    images: { node: { uefi: true } },
  });
  return cloud;
}

export function gcpMachine(name: string): Machine {
  return machineWith(name, {
    kind: 'GCPMachineProviderSpec',
    zone: ZONE,
    machineType: 'n1-standard-1',
    disks: [{ boot: true, autoDelete: true, image: 'node' }],
    networkInterfaces: [{ subnetwork: 'nodes' }],
  });
}
