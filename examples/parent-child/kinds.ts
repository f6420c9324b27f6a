import { defineKind } from '@cloud-actuator/core';
import { z } from 'zod';

export const Network = defineKind({
  apiVersion: 'example.com/v1',
  kind: 'Network',
  spec: z.object({ cidr: z.cidrv4() }),
});

export const Subnet = defineKind({
  apiVersion: 'example.com/v1',
  kind: 'Subnet',
  spec: z.object({ network: z.string().min(1), cidr: z.cidrv4() }),
  status: z.object({ gateway: z.string() }),
  parent: (spec) => ({ kind: Network.type.kind, name: spec.network }),
});
