// The SDK reads any XML, and an empty body, as an answer in which every list is empty. These checks
// let through only what has the shape of AWS's answer to the call that was made.
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { propertyOf, unreadableReply } from '@cloud-actuator/core';
import { z } from 'zod';

/** The part of a client's middleware stack that is the same for every service. */
interface Stack {
  addRelativeTo(
    middleware: (next: Handler, context: object) => Handler,
    position: { relation: 'before' | 'after'; toMiddleware: string },
  ): void;
}

interface Exchange {
  readonly response: { readonly statusCode: number; body: Readable | Buffer };
  readonly output?: unknown;
}

type Handler = (args: unknown) => Promise<Exchange>;

const id = z.string().min(1);
const listOf = (shape: z.ZodRawShape = {}): z.ZodArray => z.array(z.object(shape));
const having = (shape: z.ZodRawShape): z.ZodType => z.object(shape);
const session = having({ Credentials: having({ AccessKeyId: id, SecretAccessKey: id }) });

/** What AWS always sends, even if only as an empty element. Any other action is known by its root. */
const OUTPUTS: Readonly<Partial<Record<string, z.ZodType>>> = {
  DescribeInstances: having({ Reservations: listOf({ Instances: listOf({ InstanceId: id }) }) }),
  RunInstances: having({ Instances: listOf({ InstanceId: id }).min(1) }),
  TerminateInstances: having({ TerminatingInstances: listOf() }),
  DescribeImages: having({ Images: listOf({ ImageId: id }) }),
  DescribeSubnets: having({ Subnets: listOf({ SubnetId: id }) }),
  DescribeSecurityGroups: having({ SecurityGroups: listOf({ GroupId: id }) }),
  DescribeAvailabilityZones: having({ AvailabilityZones: listOf() }),
  DescribeVpcs: having({ Vpcs: listOf() }),
  DescribeDhcpOptions: having({ DhcpOptions: listOf() }),
  DescribeInstanceTypes: having({ InstanceTypes: listOf() }),
  DescribeHosts: having({ Hosts: listOf({ HostId: id }) }),
  AllocateHosts: having({ HostIds: z.array(id) }),
  ReleaseHosts: z.union([
    having({ Successful: z.array(id).min(1) }),
    having({ Unsuccessful: listOf().min(1) }),
  ]),
  // Both kinds of balancer have this action, and the SDK keeps only its own service's member.
  DescribeLoadBalancers: z.union([
    having({ LoadBalancerDescriptions: listOf() }),
    having({ LoadBalancers: listOf({ LoadBalancerArn: id }) }),
  ]),
  DescribeTargetGroups: having({ TargetGroups: listOf({ TargetGroupArn: id }) }),
  DescribeTargetHealth: having({ TargetHealthDescriptions: listOf() }),
  GetCallerIdentity: having({ Account: id }),
  AssumeRole: session,
  AssumeRoleWithWebIdentity: session,
};

/** EC2's, and that of the other services. */
const ERROR_ROOTS = ['Response', 'ErrorResponse'];
const ROOT = /^\s*(?:<\?xml[^>]*>\s*)?<(\w+)[\s/>]/;
const ROOT_WITHIN_BYTES = 512;
const DESERIALIZER = 'deserializerMiddleware';

/** The same client, which now fails a call whose reply is not AWS's answer to it. */
export function checkingReplies<Client extends { readonly middlewareStack: object }>(
  client: Client,
): Client {
  const stack = client.middlewareStack as Stack;
  stack.addRelativeTo(checkRoot, { relation: 'after', toMiddleware: DESERIALIZER });
  stack.addRelativeTo(checkOutput, { relation: 'before', toMiddleware: DESERIALIZER });
  return client;
}

/** Sees the reply before the SDK parses it, since the SDK drops the root element's name. */
function checkRoot(next: Handler, context: object): Handler {
  return async (args) => {
    const exchange = await next(args);
    const { response } = exchange;
    const body = Buffer.isBuffer(response.body) ? response.body : await buffer(response.body);
    const [, root = ''] = ROOT.exec(body.toString('utf8', 0, ROOT_WITHIN_BYTES)) ?? [];
    const expected = response.statusCode < 300 ? [`${actionOf(context)}Response`] : ERROR_ROOTS;
    if (!expected.includes(root)) throw unreadableReply('AWS', response.statusCode);
    response.body = body;
    return exchange;
  };
}

function checkOutput(next: Handler, context: object): Handler {
  return async (args) => {
    const exchange = await next(args);
    if (OUTPUTS[actionOf(context)]?.safeParse(exchange.output).error) {
      throw unreadableReply('AWS', exchange.response.statusCode);
    }
    return exchange;
  };
}

function actionOf(context: object): string {
  return String(propertyOf(context, 'commandName')).replace(/Command$/, '');
}
