// Kubernetes takes only part of JSON Schema. What a CRD cannot say is let through, for zod to check.

import { types } from 'node:util';
import { z } from 'zod';
import { propertyOf } from '../base/errors.js';
import { copyJson } from '../base/json.js';

interface Node {
  readonly [keyword: string]: unknown;
  readonly properties?: Readonly<Record<string, Node>>;
  readonly additionalProperties?: Node | boolean;
  readonly items?: Node;
  readonly pattern?: string;
}

const KEEP_UNKNOWN = 'x-kubernetes-preserve-unknown-fields';
/** Lookarounds, back references and `\u` escapes, which Go's patterns lack. */
const NOT_IN_GO = /\(\?<?[=!]|\\[1-9ku]/;
/** Kubernetes means something else by others, such as `duration`, or warns that it does not know them. */
const SAME_FORMATS = ['date-time', 'date', 'byte', 'int32', 'int64', 'float', 'double'];
const ENVELOPE = {
  apiVersion: { type: 'string' },
  kind: { type: 'string' },
  metadata: { type: 'object' },
};

export function structuralSchema(schema: z.ZodObject): object {
  const { definitions, ...generated } = z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    override({ zodSchema, jsonSchema }) {
      if (hasFlaggedPattern(zodSchema)) delete jsonSchema.pattern;
    },
  }) as Node;
  const root = structural(generated);
  return { ...root, properties: { ...ENVELOPE, ...root.properties } };
}

/** A JSON Schema's pattern has no flags. A wrapper, such as `optional`, has a copy of its content's. */
function hasFlaggedPattern({ _zod: { def } }: z.core.$ZodType): boolean {
  const inner = propertyOf(def, 'innerType') ?? propertyOf(def, 'in');
  if (inner) return hasFlaggedPattern(inner as z.core.$ZodType);
  return [def, ...(def.checks ?? []).map((check) => check._zod.def)]
    .map((each) => propertyOf(each, 'pattern'))
    .some((pattern) => types.isRegExp(pattern) && /[ims]/.test(pattern.flags));
}

function structural(node: Node): Node {
  // Such as a union, a recursion or `z.unknown()`.
  if (node.type === undefined && node['x-kubernetes-int-or-string'] !== true) {
    return copyJson({
      description: node.description,
      default: node.default,
      nullable: node.nullable,
      [KEEP_UNKNOWN]: true,
    });
  }
  const { properties, additionalProperties: others, items, pattern = '' } = node;
  return copyJson({
    ...node,
    // zod's way to give several patterns.
    ...(node.type === 'string' && { allOf: undefined }),
    format: SAME_FORMATS.find((format) => format === node.format),
    ...(NOT_IN_GO.test(pattern) && { pattern: undefined }),
    ...(items && { items: structural(items) }),
    ...(typeof others === 'object' && { additionalProperties: structural(others) }),
    ...(properties && {
      properties: Object.fromEntries(
        Object.entries(properties).map(([name, field]) => [name, structural(field)]),
      ),
      additionalProperties: undefined,
      ...(others && { [KEEP_UNKNOWN]: true }),
    }),
  });
}
