import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { refusal } from '@cloud-actuator/core';
import { GcpTokens } from '@cloud-actuator/provider-gcp';
import { ContainerModule } from 'inversify';

/** Takes each namespace's key from a folder that a vault's agent fills, so that no Secret holds it. */
export function vaultModule(folder: string): ContainerModule {
  return new ContainerModule(({ rebind }) => {
    rebind(GcpTokens.Credentials).toConstantValue(async ({ object: { namespace = '' } }) => {
      const key = await readFile(join(folder, `${namespace}.json`)).catch(() => {
        throw refusal('denied', 'NoKey', `The vault has no key for the namespace ${namespace}`);
      });
      return { name: 'vault', data: new Map([['service_account.json', key]]) };
    });
  });
}
