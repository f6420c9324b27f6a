// One Machine from files. The real manager runs it, on an API that lives in memory.
import { Labels, type Machine } from '@cloud-actuator/machine-api';
import type { DriveFlags } from '../machine/drive.js';
import { readGiven } from '../machine/given.js';
import { Job } from '../machine/job.js';
import type { Found } from '../machine/outcomes.js';
import { StateFile } from '../machine/state-file.js';
import { managerOptions, type ModuleFlags } from '../modules.js';
import { plain, printJson } from '../terminal.js';

export interface MachineFlags extends ModuleFlags, DriveFlags {
  readonly filename: readonly string[];
}

export type MachineVerb = 'create' | 'exists' | 'delete';

/** Resolves with false only where `exists` finds no instance. */
export async function machine(verb: MachineVerb, flags: MachineFlags): Promise<boolean> {
  const options = {
    ...(await managerOptions(flags)),
    createTimeoutMs: flags.timeout,
    standalone: true,
  };
  const given = await readGiven(flags.filename, options);
  const file = new StateFile(identityOf(given.machine, flags));
  if (verb !== 'exists') await file.lock();
  const instance = await new Job(given, options, flags, file)[verb]().finally(() => file.unlock());
  print(given.machine.metadata.name, instance, flags);
  return verb !== 'exists' || instance !== undefined;
}

/** What the marks are made from, and which cloud holds them. The rest of the spec may be edited between runs. */
function identityOf({ metadata }: Machine, { gcpEndpoint, awsEndpoint }: MachineFlags): string[] {
  const { namespace, name, labels } = metadata;
  const cluster = labels?.[Labels.cluster] ?? labels?.[Labels.olderCluster];
  return [namespace, name, cluster, gcpEndpoint?.href, awsEndpoint?.href].map((part) => part ?? '');
}

function print(name: string, instance: Found | undefined, { output }: MachineFlags): void {
  if (output === 'json') printJson({ name, exists: instance !== undefined, ...instance });
  else if (!instance) console.log(plain`${name} has no instance`);
  else {
    const addresses = instance.addresses.map(({ address }) => address);
    console.log(
      plain`${name} is ${instance.state}  ${[instance.providerID, ...addresses].join('  ')}`,
    );
  }
}
