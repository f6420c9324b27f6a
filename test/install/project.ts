import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { ROOT } from '../../scripts/packages.js';

const PATIENCE_MS = 8 * 60_000;

/** A user's shell: without the checkout's commands, and without a Git hook's idea of the repository. */
const outsideEnv = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'))),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.startsWith(ROOT))
    .join(delimiter),
  npm_config_loglevel: 'warn',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
};

/** Resolves with the output, or rejects with all of it. */
export async function run(cwd, command, args, env = {}) {
  const options = { cwd, env: { ...outsideEnv, ...env }, timeout: PATIENCE_MS };
  try {
    return await promisify(execFile)(command, args, options);
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
  }
}

/** An empty npm project, for which our scope is served by a registry that has nothing. */
export class Project {
  /** What that registry was asked for. */
  lookups = [];

  constructor(folder) {
    this.folder = folder;
    mkdirSync(folder);
    writeFileSync(join(folder, 'package.json'), '{ "private": true, "type": "module" }\n');
  }

  async install(...args) {
    const registry = createServer((request, response) => {
      this.lookups.push(decodeURIComponent(request.url.slice(1)));
      response.writeHead(404).end();
    });
    await once(registry.listen(0, '127.0.0.1'), 'listening');
    // Unlike an .npmrc, a variable also reaches the npm that builds a Git dependency.
    const env = {
      'npm_config_@cloud-actuator:registry': `http://127.0.0.1:${registry.address().port}/`,
      npm_config_noproxy: [process.env.NO_PROXY ?? process.env.no_proxy, '127.0.0.1'].join(),
    };
    try {
      await run(this.folder, 'npm', ['install', ...args], env);
    } finally {
      registry.close().closeAllConnections();
    }
  }

  /** Runs a command that an installed package gives. */
  bin(name, ...args) {
    return run(this.folder, join(this.folder, 'node_modules', '.bin', name), args);
  }

  /** The name of every package in the lockfile, once for each copy. */
  lockedPackages() {
    const { packages } = JSON.parse(readFileSync(join(this.folder, 'package-lock.json'), 'utf8'));
    return Object.keys(packages).map((path) => path.split('node_modules/').at(-1));
  }
}

/** Commits the checkout as it is now, whatever its history, to a new repository. Returns its URL. */
export async function snapshotCheckout(folder) {
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const files = execFileSync('git', listing, { cwd: ROOT, encoding: 'utf8' }).split('\0');
  for (const file of files.filter((file) => file !== '' && existsSync(join(ROOT, file)))) {
    cpSync(join(ROOT, file), join(folder, file), { verbatimSymlinks: true });
  }

  const git = (...args) => run(folder, 'git', args, { GIT_CONFIG_GLOBAL: '/dev/null' });
  await git('init', '--quiet');
  await git('add', '--all', '--force');
  await git('-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'Test');
  return `git+${pathToFileURL(folder)}`;
}
