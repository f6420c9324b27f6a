// For `npm install git+…`, npm clones the repository into its cache, runs this, and installs the
// root package alone. That package ships the manager, and cannot depend on the libraries, since no
// registry has them. So they are copied to packages/node_modules, where Node finds them from the
// manager and from each other, and the root declares what they need from the registry.
import { execSync } from 'node:child_process';
import { cpSync, existsSync, realpathSync } from 'node:fs';
import { join, sep } from 'node:path';
import { libraries, pack, ROOT } from './packages.js';

function isInNpmCache() {
  const cache = process.env.npm_config_cache;
  if (cache === undefined || !existsSync(cache)) return false;
  return ROOT.startsWith(join(realpathSync(cache), '_cacache', sep));
}

function copyLibrariesTo(target) {
  const tarballs = pack({ dryRun: true });
  for (const { folder, manifest } of libraries) {
    const { files } = tarballs.find(({ name }) => name === manifest.name);
    for (const { path } of files) cpSync(join(folder, path), join(target, manifest.name, path));
  }
}

const target = join(ROOT, 'packages', 'node_modules');

// npm also runs this in a checkout, where copies would hide the workspaces, and twice in its clone.
if (isInNpmCache() && !existsSync(target)) {
  // Checking the types is CI's job, and would only make the install slower.
  execSync('tsc --build --noCheck packages/manager packages/conformance', {
    cwd: ROOT,
    stdio: 'inherit',
  });
  copyLibrariesTo(target);
}
