// The SDK builds all of Compute Engine's 4,500 message types for any client, which blocks the
// process for a second and takes 60 MB. Its clients accept another gax, and this one builds few.
import { propertyOf } from '@cloud-actuator/core';
import * as gax from 'google-gax';

type Namespace = gax.protobuf.INamespace;

const PACKAGE = ['google', 'cloud', 'compute', 'v1'];
/** Where a definition names another. */
const REFERENCES = new Set(['type', 'requestType', 'responseType']);

/** A gax for the client of one service, such as `Instances`. */
export function gaxFor(service: string): typeof gax {
  class GrpcClient extends gax.fallback.GrpcClient {
    override loadProtoJSON(json: Namespace): gax.protobuf.Root {
      return gax.protobuf.Root.fromJSON(trimmed(json, PACKAGE, service));
    }
  }
  return { ...gax, fallback: { ...gax.fallback, GrpcClient } };
}

/** The namespace, but with only what `service` needs in the package at `path`. */
function trimmed(
  namespace: Namespace,
  [next, ...rest]: readonly string[],
  service: string,
): Namespace {
  const all = namespace.nested ?? {};
  if (next !== undefined) {
    // Beside the package itself are only its other versions.
    const siblings = rest.length > 0 ? all : {};
    return {
      ...namespace,
      nested: { ...siblings, [next]: trimmed(all[next] ?? {}, rest, service) },
    };
  }
  const needed = new Set([service]);
  for (const name of needed) for (const other of namedIn(all[name])) needed.add(other);
  return {
    ...namespace,
    nested: Object.fromEntries(Object.entries(all).filter(([name]) => needed.has(name))),
  };
}

function namedIn(definition: unknown): string[] {
  if (typeof definition !== 'object') return [];
  return Object.keys(definition ?? {}).flatMap((key) => {
    const value = propertyOf(definition, key);
    return typeof value === 'string' && REFERENCES.has(key) ? value.split('.') : namedIn(value);
  });
}
