// The command line. Each command loads its own code, so that `--help` is quick.
import { Argument, Command, Option } from 'commander';
import type { CrdsFlags } from './commands/crds.js';
import type { MachineFlags, MachineVerb } from './commands/machine.js';
import type { OrphansFlags } from './commands/orphans.js';
import type { PlanFlags } from './commands/plan.js';
import type { RenderFlags } from './commands/render.js';
import type { RunFlags } from './commands/run.js';
import type { StatusFlags } from './commands/status.js';
import type { ValidateFlags } from './commands/validate.js';
import {
  address,
  collect,
  duration,
  keyValues,
  nameList,
  positiveInteger,
  providerName,
  replicaCount,
} from './flags.js';
import {
  examples,
  files,
  kubeconfig,
  namespace,
  output,
  parsed,
  plugin,
  selector,
  withModuleFlags,
} from './options.js';
import type { SandboxFlags } from './sandbox/sandbox.js';
import { shutdownSignal } from './signals.js';
import { VERSION } from './version.js';

export function createProgram(): Command {
  const program = new Command('cloud-actuator')
    .description('Kubernetes controllers that own cloud resources')
    .version(VERSION)
    .configureOutput({
      outputError: (text, write) =>
        write(`${text.replace(/\p{Cc}+/gu, ' ').trim()} (see --help)\n`),
    })
    .exitOverride();
  for (const add of [
    addRun,
    addCrds,
    addValidate,
    addPlan,
    addStatus,
    addRender,
    addMachine,
    addOrphans,
    addSandbox,
    addNewProvider,
  ]) {
    add(program);
  }
  return program;
}

function exitUnless(succeeded: boolean): void {
  if (!succeeded) process.exitCode = 1;
}

function addRun(program: Command): void {
  const command = program
    .command('run')
    .description('run the manager against a cluster')
    .addOption(kubeconfig())
    .addOption(namespace())
    .addOption(selector())
    .addOption(
      new Option('--log-level <level>', 'least level to log')
        .choices(['error', 'warn', 'info', 'debug'])
        .default('info'),
    )
    .addOption(
      new Option('--log-format <format>', 'log format').choices(['json', 'text']).default('json'),
    )
    .addOption(
      parsed(
        '--max-concurrent-reconciles <n>',
        'passes at once, for each kind',
        positiveInteger,
        '50',
      ),
    )
    .addOption(
      parsed('--create-timeout <duration>', 'how long failed creates are retried', duration, '15m'),
    )
    .addOption(
      parsed(
        '--metrics-bind-address <address>',
        'serves /metrics; 0 turns it off',
        address,
        ':8081',
      ),
    )
    .addOption(
      parsed(
        '--health-addr <address>',
        'serves /healthz and /readyz; 0 turns it off',
        address,
        ':9440',
      ),
    )
    .option('--leader-elect', 'act only while holding a Lease')
    .option(
      '--leader-elect-resource-namespace <name>',
      "where the Lease lives (default: the pod's, else --namespace)",
    )
    .addOption(
      parsed(
        '--leader-elect-lease-duration <duration>',
        'how long a silent leader keeps the Lease',
        duration,
        '15s',
      ),
    )
    .addHelpText(
      'after',
      examples(
        'run --namespace openshift-machine-api --leader-elect',
        'run --providers azure --selector shard=a',
      ),
    );
  withModuleFlags(command).action(async (flags: RunFlags) => {
    const stopping = shutdownSignal();
    const { run } = await import('./commands/run.js');
    await run(flags, stopping);
  });
}

function addCrds(program: Command): void {
  program
    .command('crds')
    .description('print the CustomResourceDefinitions')
    .addOption(plugin())
    .addOption(output('yaml', 'json'))
    .addHelpText('after', examples('crds | kubectl apply -f -', 'crds --plugin ./my-provider'))
    .action(async (flags: CrdsFlags) => {
      const { crds } = await import('./commands/crds.js');
      await crds(flags);
    });
}

function addValidate(program: Command): void {
  const command = program
    .command('validate')
    .description('check manifests, with no cluster and no cloud')
    .addOption(files('the manifests').makeOptionMandatory())
    .addOption(output('text', 'json'))
    .addHelpText(
      'after',
      examples('validate -f manifests/', 'validate -f - -o json < workers.yaml'),
    );
  withModuleFlags(command).action(async (flags: ValidateFlags) => {
    const { validate } = await import('./commands/validate.js');
    exitUnless(await validate(flags));
  });
}

function addPlan(program: Command): void {
  const command = program
    .command('plan')
    .description('show what the manager would do now, and write nothing')
    .addOption(files('as if these were applied'))
    .addOption(kubeconfig())
    .addOption(namespace())
    .addOption(selector())
    .addOption(output('text', 'json'))
    .addHelpText('after', examples('plan -n demo', 'plan -f workers.yaml'));
  withModuleFlags(command).action(async (flags: PlanFlags) => {
    const { plan } = await import('./commands/plan.js');
    exitUnless(await plan(flags));
  });
}

function addStatus(program: Command): void {
  program
    .command('status')
    .description('show sets and Machines, clusters and pools, and what each waits for')
    .addOption(kubeconfig())
    .addOption(namespace())
    .option('-w, --watch', 'keep showing changes')
    .addOption(plugin())
    .addOption(output('text', 'json'))
    .addHelpText('after', examples('status -n demo --watch', 'status -o json'))
    .action(async (flags: StatusFlags) => {
      const { status } = await import('./commands/status.js');
      await status(flags);
    });
}

function addRender(program: Command): void {
  program
    .command('render')
    .description('spread one MachineSet over zones')
    .addOption(files('the MachineSet').makeOptionMandatory())
    .requiredOption(
      '--zones <zones>',
      "zones of the template's region, in full or by letter",
      nameList,
    )
    .requiredOption('--replicas <n>', 'Machines over all zones', replicaCount)
    .addOption(
      new Option('--as <what>', 'control-plane Machines, or one set for each zone')
        .choices(['machines', 'machinesets'])
        .makeOptionMandatory(),
    )
    .option('--subnet <zone=subnet>', "a zone's subnet, by id or name; repeatable", keyValues)
    .addOption(output('yaml', 'json'))
    .option('--output-dir <folder>', 'write one file for each object')
    .addHelpText(
      'after',
      examples('render -f workers.yaml --zones a,b,c --replicas 6 --as machinesets'),
    )
    .action(async (flags: RenderFlags) => {
      const { runRender } = await import('./commands/render.js');
      await runRender(flags);
    });
}

function addMachine(program: Command): void {
  const command = program
    .command('machine')
    .description("create, find or delete one Machine's instance, with no cluster")
    .addArgument(new Argument('<verb>').choices(['create', 'exists', 'delete']))
    .addOption(files('the Machine and its Secrets').makeOptionMandatory())
    .addOption(parsed('--timeout <duration>', 'when to stop waiting', duration, '10m'))
    .addOption(output('text', 'json'))
    .addHelpText(
      'after',
      examples('machine create -f machine.yaml -f secret.yaml', 'machine exists -f folder/'),
    );
  withModuleFlags(command).action(async (verb: MachineVerb, flags: MachineFlags) => {
    const { machine } = await import('./commands/machine.js');
    exitUnless(await machine(verb, flags));
  });
}

function addOrphans(program: Command): void {
  const command = program
    .command('orphans')
    .description('find cloud resources that have our marks and no object')
    .addOption(kubeconfig())
    .addOption(files('also look where these objects would be'))
    .option('--cluster-id <id>', 'only those marked with this cluster id')
    .option(
      '--id <id>',
      'only this resource, even if it may have been left on purpose; repeatable',
      collect,
    )
    .option('--delete', 'delete them; needs --cluster-id, --min-age and --max')
    .option('--min-age <duration>', 'spare those that are younger', duration)
    .option('--max <n>', 'delete none if there are more than this', positiveInteger)
    .addOption(output('text', 'json'))
    .addHelpText(
      'after',
      examples(
        'orphans',
        'orphans --delete --cluster-id demo --min-age 24h --max 5',
        'orphans --delete --cluster-id demo --min-age 1h --max 1 --id i-0123456789abcdef0',
      ),
    );
  withModuleFlags(command).action(async (flags: OrphansFlags) => {
    if (flags.delete && !(flags.clusterId && flags.minAge && flags.max)) {
      command.error('error: --delete needs --cluster-id, --min-age and --max');
    }
    const { orphans } = await import('./commands/orphans.js');
    exitUnless(await orphans(flags));
  });
}

function addSandbox(program: Command): void {
  program
    .command('sandbox')
    .description('try it out on a local control plane and simulated clouds')
    .option('--stay', 'stay up until stopped, as it does on a terminal')
    .option('--in-memory', 'use the in-memory API instead of etcd and kube-apiserver')
    .addHelpText('after', examples('sandbox --stay'))
    .action(async (flags: SandboxFlags) => {
      const stopping = shutdownSignal();
      const { runSandbox } = await import('./sandbox/sandbox.js');
      await runSandbox(flags, stopping);
    });
}

function addNewProvider(program: Command): void {
  program
    .command('new-provider')
    .description('write a Machine provider that builds, and passes the conformance suite')
    .addArgument(new Argument('<name>', 'of the cloud, such as acme').argParser(providerName))
    .option('--dir <folder>', 'where to write it (default: provider-<name>)')
    .addHelpText('after', examples('new-provider acme'))
    .action(async (name: string, flags: { dir?: string }) => {
      const { newProvider } = await import('./commands/new-provider.js');
      await newProvider(name, flags.dir ?? `provider-${name}`);
    });
}
