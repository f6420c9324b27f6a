// The custom resources that a manager's modules bring.

import {
  createInspector,
  type Definition,
  type Inspector,
  type ManagerOptions,
} from '@cloud-actuator/core';
import { machineApiModule } from '@cloud-actuator/machine-api';
import { azureModule } from '@cloud-actuator/provider-azure';
import { MemoryKubeApi } from '@cloud-actuator/sandbox';
import { loadPlugins } from './modules.js';

export async function inspect(
  options: ManagerOptions,
): Promise<Pick<Inspector, 'definitions' | 'resourceTypes' | 'unsafeToPlan'>> {
  const inspector = createInspector({ ...options, kube: new MemoryKubeApi() });
  await inspector.close();
  return inspector;
}

/** Ours, and those of these plugins. */
export async function knownDefinitions(plugin?: readonly string[]): Promise<readonly Definition[]> {
  // Machine providers bring no CRD, so their SDKs need not load.
  const modules = [machineApiModule(), azureModule(), ...(await loadPlugins(plugin))];
  return (await inspect({ modules })).definitions;
}
