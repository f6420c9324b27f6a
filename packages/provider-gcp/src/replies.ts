// What Google's answer to each call looks like. An empty list has no `items`, so only its `kind`
// tells it from any other JSON object.
import { z } from 'zod';

const name = z.string().min(1);

const kind = (type: string, shape: z.ZodRawShape = {}): z.ZodType =>
  z.object({ kind: z.literal(`compute#${type}`), ...shape });
const page = (type: string, items: z.ZodType): z.ZodType =>
  kind(type, { items: items.optional(), nextPageToken: z.string().optional() });

const instances = z.array(z.object({ name }));
const operations = page('operationList', z.array(z.object({ name })));

/** The answer to every mutation. */
export const OPERATION = kind('operation', { name });

export const READS = {
  'instances.list': page('instanceList', instances),
  'instances.aggregatedList': page(
    'instanceAggregatedList',
    z.record(z.string(), z.object({ instances: instances.optional() })),
  ),
  'instances.get': kind('instance', { name }),
  'zoneOperations.list': operations,
  'zoneOperations.get': OPERATION,
  'regionOperations.get': OPERATION,
  'targetPools.get': kind('targetPool'),
  'regionBackendServices.get': kind('backendService'),
  'instanceGroups.get': kind('instanceGroup'),
  'instanceGroups.listInstances': page(
    'instanceGroupsListInstances',
    z.array(z.object({ instance: name })),
  ),
  'images.get': kind('image'),
  'imageFamilyViews.get': z.object({ image: kind('image') }),
  'machineTypes.get': kind('machineType'),
  'tagValues.getNamespaced': z.object({
    name: z.string().startsWith('tagValues/'),
    parent: z.string().startsWith('tagKeys/'),
  }),
};

export type ReadMethod = keyof typeof READS;

/** The same shape, but only for the resource of this name. */
export function named(shape: z.ZodType, wanted: string): z.ZodType {
  return shape.and(z.object({ name: z.literal(wanted) }));
}
