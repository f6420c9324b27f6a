// What the cluster's objects look like as a tree. It is pure.
import { isOfType, keyOf, type KubeObject, type NodeObject } from '@cloud-actuator/core';
import { Annotations, type Machine, type MachineSet } from '@cloud-actuator/machine-api';
import type { Line, View } from '../views.js';

export interface Branch extends Line {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  readonly progress?: { readonly ready: number; readonly total: number };
  readonly children: readonly Branch[];
}

export interface Tree {
  readonly objects: readonly Branch[];
  readonly nodesWithoutMachine: readonly string[];
}

export function treeOf(
  views: readonly View[],
  objects: readonly KubeObject[],
  nodes: readonly NodeObject[],
  namespace: string | undefined,
): Tree {
  const viewFor = (object: KubeObject): View | undefined =>
    views.find(({ type }) => isOfType(object, type));
  const sorted = objects.toSorted((a, b) => keyOf(a.metadata).localeCompare(keyOf(b.metadata)));
  const ids = new Set(
    objects.map(({ kind, metadata }) => idOf(kind, metadata.namespace, metadata.name)),
  );
  const byParent = new Map<string, KubeObject[]>();
  for (const object of sorted) {
    const parent = viewFor(object)?.parentOf?.(object);
    const id = parent ? idOf(parent.kind, object.metadata.namespace, parent.name) : '';
    const key = ids.has(id) ? id : '';
    const siblings = byParent.get(key) ?? [];
    siblings.push(object);
    byParent.set(key, siblings);
  }
  const branch = (object: KubeObject): Branch[] => {
    const {
      kind,
      metadata: { namespace, name },
    } = object;
    const line = viewFor(object)?.describe(object);
    const children = (byParent.get(idOf(kind, namespace, name)) ?? []).flatMap(branch);
    return line
      ? [{ kind, namespace, name, ...line, progress: progressOf(object, children), children }]
      : [];
  };
  return {
    objects: (byParent.get('') ?? []).flatMap(branch),
    nodesWithoutMachine: unclaimed(nodes, objects, namespace),
  };
}

function idOf(kind: string, namespace: string | undefined, name: string): string {
  return `${kind} ${keyOf({ namespace, name })}`;
}

function progressOf(object: KubeObject, children: readonly Branch[]): Branch['progress'] {
  if (object.kind === 'ManagedCluster') {
    return { ready: children.filter(({ mood }) => mood === 'done').length, total: children.length };
  }
  if (object.kind !== 'MachineSet') return undefined;
  const { spec, status } = object as MachineSet;
  return { ready: status?.readyReplicas ?? 0, total: spec?.replicas ?? 1 };
}

function unclaimed(
  nodes: readonly NodeObject[],
  objects: readonly KubeObject[],
  namespace: string | undefined,
): string[] {
  const linked = new Set(
    objects
      .filter(({ kind }) => kind === 'Machine')
      .map((machine) => (machine as Machine).status?.nodeRef?.uid),
  );
  const isElsewhere = ({ metadata }: NodeObject): boolean =>
    namespace !== undefined &&
    metadata.annotations?.[Annotations.machineOfNode]?.startsWith(`${namespace}/`) === false;
  return nodes
    .filter((node) => !linked.has(node.metadata.uid) && !isElsewhere(node))
    .map(({ metadata }) => metadata.name)
    .toSorted();
}
