// The one place that names the built-in providers. A cloud's SDK loads only when it is on.
import type { Zoning } from '@cloud-actuator/machine-api';
import type { AwsOptions } from '@cloud-actuator/provider-aws';
import type { GcpOptions } from '@cloud-actuator/provider-gcp';
import type { ContainerModule } from 'inversify';

export interface ProviderFlags {
  readonly gcpEndpoint?: URL;
  readonly gcpLabel?: GcpOptions['labels'];
  readonly gcpResourceTag?: GcpOptions['resourceTags'];
  readonly gcpDefaultImage?: string;
  readonly awsEndpoint?: URL;
  readonly awsTag?: AwsOptions['tags'];
  readonly awsDefaultRegion?: string;
  readonly awsIpFamily?: AwsOptions['ipFamily'];
  readonly awsSkipUnmatchedSecurityGroups?: boolean;
  readonly awsRateLimit?: AwsOptions['rateLimits'];
  readonly azureEndpoint?: URL;
  readonly azureAuthorityHost?: URL;
  /** No flag sets it, since `NODE_EXTRA_CA_CERTS` does the job for a whole process. */
  readonly azureCa?: string;
}

const LOADERS = {
  gcp: async (flags: ProviderFlags): Promise<ContainerModule> => {
    const { gcpModule } = await import('@cloud-actuator/provider-gcp');
    return gcpModule({
      endpoint: flags.gcpEndpoint,
      labels: flags.gcpLabel,
      resourceTags: flags.gcpResourceTag,
      defaultImage: flags.gcpDefaultImage,
    });
  },
  aws: async (flags: ProviderFlags): Promise<ContainerModule> => {
    // The SDK's notice of its next Node version would be the one line in the log that is not ours.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
    const { awsModule } = await import('@cloud-actuator/provider-aws');
    return awsModule({
      endpoint: flags.awsEndpoint,
      tags: flags.awsTag,
      defaultRegion: flags.awsDefaultRegion,
      ipFamily: flags.awsIpFamily,
      skipUnmatchedSecurityGroups: flags.awsSkipUnmatchedSecurityGroups,
      rateLimits: flags.awsRateLimit,
    });
  },
  azure: async (flags: ProviderFlags): Promise<ContainerModule> => {
    const { azureModule } = await import('@cloud-actuator/provider-azure');
    return azureModule({
      endpoint: flags.azureEndpoint,
      authorityHost: flags.azureAuthorityHost,
      ca: flags.azureCa,
    });
  },
};

export type ProviderName = keyof typeof LOADERS;
export const PROVIDER_NAMES = Object.keys(LOADERS) as ProviderName[];

/** The modules of these providers and plugins, and of the kinds that they serve. */
export async function loadModules(
  names: readonly ProviderName[],
  flags: ProviderFlags,
  plugins: readonly ContainerModule[] = [],
): Promise<ContainerModule[]> {
  const modules = [...(await Promise.all(names.map((name) => LOADERS[name](flags)))), ...plugins];
  const [{ Tokens }, { machineApiModule, MachineProviderToken }, { Container }] = await Promise.all(
    [import('@cloud-actuator/core'), import('@cloud-actuator/machine-api'), import('inversify')],
  );
  const trial = new Container();
  trial.load(...new Set(modules));
  // A manager of other kinds alone must leave Machines to whoever runs them.
  const hasOtherWork = trial.isBound(Tokens.Kind) || trial.isBound(Tokens.Controller);
  return hasOtherWork && !trial.isBound(MachineProviderToken)
    ? modules
    : [machineApiModule(), ...modules];
}

export async function loadZonings(): Promise<Zoning[]> {
  const [{ gcpZoning }, { awsZoning }] = await Promise.all([
    import('@cloud-actuator/provider-gcp'),
    import('@cloud-actuator/provider-aws'),
  ]);
  return [gcpZoning, awsZoning];
}
