import { cp, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from './simulate.js';

const PACKAGES = ['core', 'machine-api', 'sandbox', 'conformance'];

/** Calls `use` with a copy of the built packages, in which each edit's `from` has become its `to`. */
export async function withMutant(edits, use) {
  const folder = await mkdtemp(join(tmpdir(), 'mutant-'));
  try {
    // The copies find each other first, and everything else one folder up.
    const packages = join(folder, 'mutant/node_modules/@cloud-actuator');
    await symlink(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
    for (const name of PACKAGES) await copy(join(ROOT, 'packages', name), join(packages, name));

    for (const edit of edits) await apply(edit, packages);
    return await use(packages);
  } finally {
    await rm(folder, { recursive: true });
  }
}

async function apply({ file, from, to }, packages) {
  const path = join(packages, file.replace('/', '/dist/'));
  const parts = (await readFile(path, 'utf8')).split(from);
  if (parts.length !== 2) {
    throw new Error(
      `The mutation no longer applies: ${file} has this ${parts.length - 1} times: ${from}`,
    );
  }
  await writeFile(path, parts.join(to));
}

async function copy(source, target) {
  for (const part of ['package.json', 'dist']) {
    await cp(join(source, part), join(target, part), { recursive: true });
  }
  const own = join(source, 'node_modules');
  if (existsSync(own)) await symlink(own, join(target, 'node_modules'));
}
