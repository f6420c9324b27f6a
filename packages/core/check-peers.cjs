// Runs after a package that needs ours is installed, in that package's folder.
//
// Our packages are in no registry, and npm looks there for whatever `peerDependencies` names, even
// if it is optional. So they are named only in `peerDependenciesMeta`, and checked here.
const { createRequire } = process.getBuiltinModule('node:module');

const SCOPE = '@cloud-actuator/';

const load = createRequire(`${process.cwd()}/`);
const { name, version, peerDependenciesMeta = {} } = load('./package.json');

function problemWith(peer) {
  let found;
  try {
    found = load(`${peer}/package.json`);
  } catch (error) {
    if (error.code !== 'MODULE_NOT_FOUND') throw error;
    return `${name} needs ${peer}, which is not installed`;
  }
  // Our packages share one version. A plugin's needs are checked when it is loaded.
  return name.startsWith(SCOPE) && found.version !== version
    ? `${name} needs ${peer} ${version}, and ${found.version} is installed`
    : undefined;
}

const problems = Object.keys(peerDependenciesMeta)
  .filter((peer) => peer.startsWith(SCOPE))
  .flatMap((peer) => problemWith(peer) ?? []);
if (problems.length > 0) {
  console.error(`${problems.join('\n')}\nName the tarballs of all of them in one npm install.`);
  process.exitCode = 1;
}
