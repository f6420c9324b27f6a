// The flags that several commands share.
import { Option, type Command } from 'commander';
import {
  awsRegion,
  collect,
  endpoint,
  keyValues,
  namespaceName,
  providerNames,
  rateLimits,
  resourceTags,
  secureEndpoint,
} from './flags.js';
import { PROVIDER_NAMES } from './providers.js';

/** A flag whose default is parsed like any value. */
export function parsed(
  flags: string,
  description: string,
  parse: (text: string) => unknown,
  initial: string,
): Option {
  return new Option(flags, description).argParser(parse).default(parse(initial), initial);
}

export function output(...formats: readonly string[]): Option {
  return new Option('-o, --output <format>', 'output format').choices(formats).default(formats[0]);
}

export function files(what: string): Option {
  return new Option(
    '-f, --filename <path>',
    `${what}: a file, a folder, or - for standard input; repeatable`,
  ).argParser(collect);
}

export function kubeconfig(): Option {
  return new Option(
    '--kubeconfig <file>',
    "default: KUBECONFIG, ~/.kube/config, or the pod's account",
  );
}

export function namespace(): Option {
  return new Option('-n, --namespace <name>', 'only this namespace (default: all)').argParser(
    namespaceName,
  );
}

export function selector(): Option {
  return new Option(
    '--selector <labels>',
    'only top-level objects with these labels, and their children (default: all)',
  );
}

export function plugin(): Option {
  return new Option(
    '--plugin <package-or-path>',
    'load the module that it exports by default; repeatable',
  ).argParser(collect);
}

export function examples(...lines: readonly string[]): string {
  return `\nExamples:\n${lines.map((line) => `  cloud-actuator ${line}`).join('\n')}`;
}

/** Adds `ModuleFlags`. */
export function withModuleFlags(command: Command): Command {
  return command
    .optionsGroup('Providers:')
    .addOption(
      parsed(
        '--providers <names>',
        'built-in providers to turn on, or "none"',
        providerNames,
        PROVIDER_NAMES.join(','),
      ),
    )
    .addOption(plugin())
    .option(
      '--allow-ambient-credentials',
      "let objects without a Secret use the manager's own cloud identity",
    )
    .option(
      '--allow-token-dir <folder>',
      'where token files that credentials name may lie; repeatable',
      collect,
    )
    .option(
      '--gcp-endpoint <url>',
      "scheme://host:port that stands in for all of Google's services",
      endpoint,
    )
    .option('--gcp-label <key=value>', 'for every instance and disk; repeatable', keyValues)
    .option(
      '--gcp-resource-tag <parent/key/value>',
      'for every instance and disk; repeatable',
      resourceTags,
    )
    .option('--gcp-default-image <image>', 'for a boot disk that names none')
    .option(
      '--aws-endpoint <url>',
      "scheme://host:port that stands in for all of AWS's services",
      endpoint,
    )
    .option(
      '--aws-tag <key=value>',
      'for every instance, volume and dedicated host; repeatable',
      keyValues,
    )
    .option('--aws-default-region <region>', 'for a spec that names no region or zone', awsRegion)
    .addOption(
      new Option('--aws-ip-family <family>', "the cluster's IP family")
        .choices(['IPv4', 'DualStackIPv4Primary', 'DualStackIPv6Primary'])
        .default('IPv4'),
    )
    .option(
      '--aws-skip-unmatched-security-groups',
      'launch with a warning, if another entry matches',
    )
    .option(
      '--aws-rate-limit <Action=burst:per-second>',
      'a request bucket other than the documented one; repeatable',
      rateLimits,
    )
    .option(
      '--azure-endpoint <url>',
      'https://host:port that stands in for Resource Manager',
      secureEndpoint,
    )
    .option(
      '--azure-authority-host <url>',
      'https://host:port that stands in for Entra ID',
      secureEndpoint,
    );
}
