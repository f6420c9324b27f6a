import { createLogger, type ManagerOptions } from '@cloud-actuator/core';
import type { ContainerModule } from 'inversify';
import { loadModules, type ProviderFlags, type ProviderName } from './providers.js';

/** The flags that say what a manager is made of. */
export interface ModuleFlags extends ProviderFlags {
  readonly providers: readonly ProviderName[];
  readonly plugin?: readonly string[];
  readonly allowAmbientCredentials?: boolean;
  readonly allowTokenDir?: readonly string[];
}

/** With a logger for commands, which say everything but a fault of their own on standard output. */
export async function managerOptions(flags: ModuleFlags): Promise<ManagerOptions> {
  return {
    modules: await loadModules(flags.providers, flags, await loadPlugins(flags.plugin)),
    allowAmbientCredentials: flags.allowAmbientCredentials,
    allowedTokenFolders: flags.allowTokenDir,
    logger: createLogger({ level: 'error', format: 'text' }),
  };
}

export async function loadPlugins(specifiers: readonly string[] = []): Promise<ContainerModule[]> {
  if (specifiers.length === 0) return [];
  const { loadPlugin } = await import('./plugins/load.js');
  return Promise.all(specifiers.map(loadPlugin));
}
