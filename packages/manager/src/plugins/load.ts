import { pathToFileURL } from 'node:url';
import { messageOf, propertyOf, SetupError } from '@cloud-actuator/core';
import { Container, type ContainerModule } from 'inversify';
import semver from 'semver';
import { VERSION } from '../version.js';
import { entryOf, packageAround } from './locate.js';

/** A plugin is a file, a package's folder or an installed package, whose default export is a module. */
export async function loadPlugin(specifier: string): Promise<ContainerModule> {
  try {
    const entry = entryOf(specifier);
    // Before the import, which would fail in a less helpful way.
    checkVersions(packageAround(entry)?.manifest);
    return moduleIn(await import(pathToFileURL(entry).href));
  } catch (error) {
    throw new SetupError(`Cannot load the plugin ${specifier}: ${messageOf(error)}`, {
      cause: error,
    });
  }
}

/** Our packages share one version. */
function checkVersions(manifest: unknown): void {
  const needs = ['peerDependencies', 'dependencies'].flatMap(
    (list) => Object.entries(propertyOf(manifest, list) ?? {}) as [string, unknown][],
  );
  for (const [name, range] of needs) {
    if (
      !name.startsWith('@cloud-actuator/') ||
      typeof range !== 'string' ||
      !semver.validRange(range)
    ) {
      continue;
    }
    if (!semver.satisfies(VERSION, range, { includePrerelease: true })) {
      throw new Error(`It needs ${name} ${range}, and this is ${VERSION}`);
    }
  }
}

function moduleIn(exports: unknown): ContainerModule {
  const exported = propertyOf(exports, 'default');
  // By its shape, because the plugin may have its own copy of inversify.
  if (typeof propertyOf(exported, 'load') !== 'function') {
    throw new Error('It must have an inversify ContainerModule as its default export');
  }
  // On its own first, while it is still known whose fault an error is.
  new Container().load(exported as ContainerModule);
  return exported as ContainerModule;
}
