// The EC2 actions that change something.
import { z } from 'zod';
import type { Tagged } from './describe.js';
import {
  checkLaunch,
  launchSchema,
  tagListSchema,
  tagsFor,
  tagSpecificationsSchema,
  withTags,
  type Launch,
} from './launch.js';
import type { SimulatedRegion } from './region.js';
import { instanceOnTheWire, type Image, type Instance, type Subnet } from './resources.js';
import { check, found, listOf, optionalText, parse, type Parameters } from './wire.js';

/** What a fault does to a launch. */
export interface LaunchEffect {
  /** Calls deny the instance for this long. */
  readonly hiddenMs?: number;
  /** How long it stays pending. */
  readonly durationMs?: number;
  /** It goes from pending to terminated, for this reason. */
  readonly dies?: { readonly code: string; readonly message: string };
  /** A repeat of a launch whose instance is terminated returns it, as EC2 did until 2025. */
  readonly replaysTerminated?: boolean;
}

export function runInstances(
  region: SimulatedRegion,
  parameters: Parameters,
  effect: LaunchEffect,
): object {
  const launch = parse(launchSchema, parameters);
  const [{ SubnetId }] = launch.NetworkInterface;
  const subnet = found(
    region.subnets.find(({ id }) => id === SubnetId),
    'InvalidSubnetID.NotFound',
    `subnet ID '${SubnetId}'`,
  );
  // A token counts within one zone.
  const token =
    launch.ClientToken === undefined ? undefined : `${subnet.zone} ${launch.ClientToken}`;
  const request = JSON.stringify(parameters);
  const earlier = region.tokens.get(token ?? '');
  if (earlier) {
    check(
      earlier.request === request,
      'IdempotentParameterMismatch',
      'Arguments on this idempotent request are inconsistent with arguments used in previous request(s).',
    );
    check(
      earlier.instance.state !== 'terminated' || effect.replaysTerminated === true,
      'IdempotentInstanceTerminated',
      'The client token you have provided is associated with a terminated instance.',
    );
  }
  const instance = earlier?.instance ?? start(region, launch, subnet, effect);
  if (token !== undefined) region.tokens.set(token, { request, instance });
  return { instancesSet: [instanceOnTheWire(instance)] };
}

function start(
  region: SimulatedRegion,
  launch: Launch,
  subnet: Subnet,
  effect: LaunchEffect,
): Instance {
  const { timeline, delays } = region.services;
  const { durationMs = delays.launchMs, hiddenMs = delays.visibilityMs, dies } = effect;
  const [nic] = launch.NetworkInterface;
  checkLaunch(launch);
  const { rootDevice } = checkReferences(region, launch, subnet);
  const mappings = launch.BlockDeviceMapping.filter(({ Ebs }) => Ebs);
  const devices: Launch['BlockDeviceMapping'] = mappings.some(
    ({ DeviceName }) => DeviceName === rootDevice,
  )
    ? mappings
    : [{ DeviceName: rootDevice }, ...mappings];

  const instance = region.addInstance(
    subnet,
    Object.fromEntries(tagsFor('instance', launch.TagSpecification)),
    {
      type: launch.InstanceType,
      clientToken: launch.ClientToken,
      visibleAt: timeline.now() + hiddenMs,
      isSpot: launch.InstanceMarketOptions?.MarketType === 'spot',
      hostId: launch.Placement.HostId,
      hasPublicIp: (nic.AssociatePublicIpAddress ?? String(subnet.mapsPublicIp)) === 'true',
      hasIpv6: Boolean(nic.Ipv6AddressCount),
      volumes: devices.map(({ DeviceName, Ebs }) => ({
        ...region.identify('vol', Object.fromEntries(tagsFor('volume', launch.TagSpecification))),
        deviceName: DeviceName,
        deleteOnTermination: Ebs?.DeleteOnTermination !== 'false',
      })),
    },
  );
  region.transition(instance, 'pending', durationMs, () => {
    if (dies) region.terminate(instance, dies, 0);
    else instance.state = 'running';
  });
  return instance;
}

function checkReferences(region: SimulatedRegion, launch: Launch, subnet: Subnet): Image {
  const { AvailabilityZone = subnet.zone, HostId, GroupName } = launch.Placement;
  const isKnown = (name: string | undefined): boolean =>
    name === undefined || region.names.has(name);
  const { Name, Arn } = launch.IamInstanceProfile ?? {};
  check(
    AvailabilityZone === subnet.zone,
    'InvalidParameterValue',
    `Subnet '${subnet.id}' is in the availability zone ${subnet.zone}`,
  );
  check(isKnown(launch.KeyName), 'InvalidKeyPair.NotFound', 'The key pair does not exist');
  check(isKnown(GroupName), 'InvalidPlacementGroup.Unknown', 'The placement group is unknown');
  check(
    isKnown(Name ?? Arn?.split('/').at(-1)),
    'InvalidParameterValue',
    'Invalid IAM Instance Profile',
  );
  for (const groupId of launch.NetworkInterface[0].SecurityGroupId) {
    const group = found(
      region.usableGroups.find(({ id }) => id === groupId),
      'InvalidGroup.NotFound',
      `security group '${groupId}'`,
    );
    check(
      group.vpcId === subnet.vpcId,
      'InvalidParameter',
      `Security group ${groupId} and subnet ${subnet.id} belong to different networks.`,
    );
  }
  if (HostId !== undefined) {
    const host = found(
      region.hosts.find(({ id, state }) => id === HostId && state === 'available'),
      'InvalidHostID.NotFound',
      `host '${HostId}'`,
    );
    check(
      host.zone === subnet.zone && host.instanceType === launch.InstanceType,
      'InvalidHostConfiguration',
      'The host does not support this instance',
    );
  }
  return found(
    region.usableImages.find(({ id }) => id === launch.ImageId),
    'InvalidAMIID.NotFound',
    `image id '[${launch.ImageId}]'`,
  );
}

/** One unknown id stops them all. A protected instance stops only those in its zone. */
export function terminateInstances(region: SimulatedRegion, parameters: Parameters): object {
  const { InstanceId } = parse(z.object({ InstanceId: z.array(z.string()).max(1000) }), parameters);
  const { visible } = region;
  const instances = InstanceId.map((wanted) =>
    found(
      visible.find(({ id }) => id === wanted),
      'InvalidInstanceID.NotFound',
      `instance ID '${wanted}'`,
    ),
  );
  const guarded = instances.filter(({ isProtected }) => isProtected);
  for (const instance of instances.filter(
    ({ subnet }) => !guarded.some((other) => other.subnet.zone === subnet.zone),
  )) {
    noteIfBusy(region, 'TerminateInstances', instance);
    region.terminate(instance);
  }
  check(
    guarded.length === 0,
    'OperationNotPermitted',
    `The instance '${guarded[0]?.id ?? ''}' may not be terminated. Modify its 'disableApiTermination' instance attribute and try again.`,
  );
  return {
    instancesSet: instances.map(({ id, state }) => ({
      instanceId: id,
      currentState: { name: state },
    })),
  };
}

export function changeTags(
  region: SimulatedRegion,
  parameters: Parameters,
  action: 'CreateTags' | 'DeleteTags',
): object {
  const { ResourceId, Tag } = parse(
    z.object({ ResourceId: z.array(z.string()), Tag: tagListSchema }),
    parameters,
  );
  const taggable: Tagged[] = [...region.visible, ...region.volumes.values(), ...region.hosts];
  const resources = ResourceId.map((wanted) =>
    found(
      taggable.find(({ id }) => id === wanted),
      wanted.startsWith('i-') ? 'InvalidInstanceID.NotFound' : 'InvalidID',
      `ID '${wanted}'`,
    ),
  );
  if (action === 'CreateTags') for (const { tags } of resources) withTags(tags, Tag);
  for (const { id, tags } of resources) {
    noteIfBusy(region, action, region.instances.get(id));
    for (const { Key, Value } of Tag) {
      if (action === 'CreateTags') tags.set(Key, Value ?? '');
      else if ((Value ?? tags.get(Key)) === tags.get(Key)) tags.delete(Key);
    }
  }
  return { return: true };
}

export function allocateHosts(region: SimulatedRegion, parameters: Parameters): object {
  const schema = z.object({
    AvailabilityZone: z.string(),
    InstanceType: z.string(),
    Quantity: z.literal('1'),
    ClientToken: optionalText,
    TagSpecification: tagSpecificationsSchema,
  });
  const { AvailabilityZone, InstanceType, ClientToken, TagSpecification } = parse(
    schema,
    parameters,
  );
  const tags = Object.fromEntries(tagsFor('dedicated-host', TagSpecification));
  const earlier = region.hosts.find(
    ({ clientToken }) => clientToken !== undefined && clientToken === ClientToken,
  );
  return {
    hostIdSet: [earlier?.id ?? region.addHost(AvailabilityZone, InstanceType, tags, ClientToken)],
  };
}

/** A host that cannot be released is listed in a successful answer. */
export function releaseHosts(region: SimulatedRegion, parameters: Parameters): object {
  const { HostId } = parse(z.object({ HostId: listOf(z.string()) }), parameters);
  const unsuccessful = HostId.flatMap((resourceId) => {
    const host = region.hosts.find(({ id }) => id === resourceId);
    if (!host) {
      return {
        resourceId,
        error: { code: 'Client.InvalidHostID.NotFound', message: 'The host does not exist' },
      };
    }
    if (region.live.some(({ hostId }) => hostId === resourceId)) {
      return {
        resourceId,
        error: { code: 'Client.InvalidHost.Occupied', message: 'The host has instances on it' },
      };
    }
    host.state = 'released';
    return [];
  });
  return {
    unsuccessful,
    successful: HostId.filter((id) => !unsuccessful.some(({ resourceId }) => resourceId === id)),
  };
}

function noteIfBusy(region: SimulatedRegion, action: string, instance: Instance | undefined): void {
  if (instance && ['pending', 'stopping', 'shutting-down'].includes(instance.state)) {
    region.writesWhileBusy.push(`${action} ${instance.id}`);
  }
}
