import type { Machine } from '@cloud-actuator/machine-api';
import { z } from 'zod';

const REGION = '[a-z]{2,4}(?:-[a-z]+){1,2}-\\d+';

/** It goes into a host name, so nothing but a region's name may pass. */
export const regionSchema = z
  .string()
  .regex(new RegExp(`^${REGION}$`), 'must be a region, such as us-east-1');
const instanceIdSchema = z.string().regex(/^i-[0-9a-f]{8,17}$/);

export const locationSchema = z.object({
  region: regionSchema,
  /** Asked for before a launch, and taken from the instance once it is seen. */
  account: z.string().optional(),
  /** While the account is unknown, a digest of the key id or role that the launch is sent with. */
  credentials: z.string().optional(),
  /** The instance that an earlier controller's Machine named. It gives no claim to it. */
  namedInstance: instanceIdSchema.optional(),
});

export type Location = Readonly<z.infer<typeof locationSchema>>;

export function regionOf(zone: string | undefined): string | undefined {
  return new RegExp(`^${REGION}`).exec(zone ?? '')?.[0];
}

export function providerIdOf(zone: string, id: string): string {
  return `aws:///${zone}/${id}`;
}

/** OpenShift records the instance's id first, and the providerID only later. */
export function locateNamed({ spec, status }: Machine, specRegion: string): Location | undefined {
  const [, zone, id = status?.providerStatus?.instanceId] =
    /^aws:\/\/\/([^/]*)\/([^/]+)$/.exec(spec?.providerID ?? '') ?? [];
  const namedInstance = instanceIdSchema.safeParse(id).data;
  return namedInstance === undefined
    ? undefined
    : { region: regionOf(zone) ?? specRegion, namedInstance };
}
