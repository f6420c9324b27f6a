// What ARM's answer to each call looks like.
import { z } from 'zod';
import { armErrorSchema, hasRequestId, type ReplyHeaders } from './errors.js';
import { clusterSchema, type ArmCluster } from './resources.js';

/** A reply with a status under 300, from whoever sent it. */
export interface Success {
  readonly status: number;
  readonly headers: ReplyHeaders;
  readonly body: unknown;
}

/** Gives the content of ARM's answer to the request for `path`, and `undefined` for any other reply. */
export type Reader<T> = (reply: Success, path: string) => T | undefined;

const resourceSchema = z.object({ id: z.string() });
const pageSchema = z.object({
  value: z.array(clusterSchema.refine(({ id }) => /\/managedClusters\/[^/]+$/i.test(id))),
  nextLink: z.union([z.url(), z.literal('')]).nullish(),
});
const operationSchema = z.object({
  status: z.string(),
  error: armErrorSchema.nullish(),
});
const credentialsSchema = z.object({ kubeconfigs: z.array(z.object({ value: z.string() })) });

export const readCluster: Reader<ArmCluster> = ({ body }, path) =>
  isResourceAt(path, body) ? clusterSchema.safeParse(body).data : undefined;

export const readClusterPage: Reader<z.infer<typeof pageSchema>> = ({ body }) =>
  pageSchema.safeParse(body).data;

export const readOperation: Reader<z.infer<typeof operationSchema>> = ({ body }) =>
  operationSchema.safeParse(body).data;

export const readKubeconfig: Reader<Buffer> = ({ body }) => {
  const [kubeconfig] = credentialsSchema.safeParse(body).data?.kubeconfigs ?? [];
  return kubeconfig && Buffer.from(kubeconfig.value, 'base64');
};

/** Where the status of the work that a write began can be read, if it began any. */
interface Written {
  readonly operation?: string;
}

/** A PUT or PATCH is answered with the resource, or with 202 and an operation. */
export const readUpsert: Reader<Written> = (reply, path) => {
  const operation = operationIn(reply);
  const isAccepted = reply.status === 202 && operation !== undefined;
  return isAccepted || isResourceAt(path, reply.body) ? { operation } : undefined;
};

/** A DELETE is answered with no body, so only the status and headers can tell. */
export const readDeletion: Reader<Written> = (reply) => {
  const operation = operationIn(reply);
  const isAccepted = reply.status === 202 && operation !== undefined;
  const isAnswer = reply.status !== 200 && hasRequestId(reply.headers) && !reply.body;
  return isAccepted || isAnswer ? { operation } : undefined;
};

function operationIn({ headers }: Success): string | undefined {
  const url = URL.parse(headers['azure-asyncoperation'] ?? '');
  return url ? url.pathname + url.search : undefined;
}

/** ARM spells an id in any case, and does not escape it. */
function isResourceAt(path: string, body: unknown): boolean {
  const id = resourceSchema.safeParse(body).data?.id;
  return id?.toLowerCase() === decodeURIComponent(path).toLowerCase();
}
