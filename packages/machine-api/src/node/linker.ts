import {
  editObject,
  keyOf,
  messageOf,
  nodeType,
  refusedWith,
  shorten,
  timestamp,
  unlessMissing,
  watching,
  type Action,
  type ControllerDefinition,
  type Finding,
  type Labelled,
  type NodeObject,
  type Pass,
  type Watch,
} from '@cloud-actuator/core';
import { machineType, type Machine } from '../machine/schema.js';
import {
  allowsAction,
  conditionOf,
  dropCondition,
  isDeleting,
  isPaused,
  readinessOf,
  setCondition,
} from '../objects.js';
import type { Services } from '../services.js';
import { nodePatch } from './node-patch.js';

/** There only while something is wrong. */
const NODE_LINKED = 'NodeLinked';
/** Nothing wakes a Machine when its rival for a Node goes. */
const WHILE_AMBIGUOUS_MS = 30_000;

/** Links each Machine to its Node, and keeps the Node's labels, annotations and taints. */
export class NodeLinker implements ControllerDefinition<Machine> {
  readonly name = 'NodeLink';
  readonly type = machineType;
  readonly isSafeToPlan = true;
  readonly topLevel: (machine: Machine) => Labelled;
  readonly watches: readonly Watch[];
  readonly #services: Services;

  constructor(services: Services) {
    const { nodes, links, topLevel, watchOwners } = services.fleet;
    this.#services = services;
    this.topLevel = topLevel;
    this.watches = [
      watchOwners,
      watching(
        nodes,
        (node) => links.machinesAround(node).map(({ metadata }) => keyOf(metadata)),
        (node) => [
          node.metadata.uid,
          node.metadata.labels,
          node.metadata.annotations,
          node.spec,
          node.status?.addresses,
          readinessOf(node),
        ],
      ),
    ];
  }

  concerns(machine: Machine): boolean {
    const { node, ambiguity } = this.#services.fleet.links.match(machine);
    return (
      !isPaused(machine) && (node ?? ambiguity ?? conditionOf(machine, NODE_LINKED)) !== undefined
    );
  }

  async reconcile(pass: Pass<Machine>): Promise<Action> {
    const { kube, clock, fleet } = this.#services;
    const { node, ambiguity } = fleet.links.match(pass.object);
    const refusal = node && (await this.#decorate(pass, node));
    const problem =
      ambiguity === undefined ? refusal : { reason: 'AmbiguousNode', message: ambiguity };
    await editObject(kube, machineType, pass, (draft) => {
      if (node) link(draft, node, clock.now());
      if (!problem) dropCondition(draft, NODE_LINKED);
      else {
        setCondition(
          draft,
          { type: NODE_LINKED, status: 'False', severity: 'Warning', ...problem },
          timestamp(clock.now()),
        );
      }
    });
    if (ambiguity !== undefined) return { type: 'requeue', afterMs: WHILE_AMBIGUOUS_MS };
    return refusal ? { type: 'retry' } : { type: 'done' };
  }

  async #decorate(
    { object, signal, wake }: Pass<Machine>,
    node: NodeObject,
  ): Promise<Pick<Finding, 'reason' | 'message'> | undefined> {
    const { kube, fleet } = this.#services;
    const patch =
      allowsAction(object) && !isDeleting(object) && !isDeleting(node) && nodePatch(object, node);
    if (!patch) return undefined;
    try {
      fleet.nodes.remember(await kube.patch(nodeType, node.metadata, patch, { signal }));
    } catch (error) {
      if (!refusedWith(error, 404, 409)) {
        return { reason: 'FailedUpdate', message: shorten(messageOf(error)) };
      }
      const live = await unlessMissing(kube.get(nodeType, node.metadata, { signal }));
      if (live && live.metadata.uid === node.metadata.uid) {
        fleet.nodes.remember(live);
        wake();
      }
    }
    return undefined;
  }
}

function link(machine: Machine, node: NodeObject, now: number): void {
  const status = (machine.status ??= {});
  const { name, uid } = node.metadata;
  const flippedAt = readinessOf(node).since;
  if (status.nodeRef?.uid !== uid || flippedAt > Date.parse(status.lastUpdated ?? '')) {
    // A Node's clock may be ahead of ours.
    status.lastUpdated = timestamp(Math.max(now, flippedAt));
  }
  status.nodeRef = { kind: nodeType.kind, name, uid };
  if (status.phase === 'Provisioned') status.phase = 'Running';
}
