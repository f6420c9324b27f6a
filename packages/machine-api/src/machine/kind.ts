import {
  keyOf,
  watching,
  type Assignment,
  type Kind,
  type Labelled,
  type Lifecycle,
  type Move,
  type Notice,
  type Wait,
  type Watch,
} from '@cloud-actuator/core';
import type { FailureMetrics } from './failure-metrics.js';
import { deletionGate } from './deletion.js';
import type { Fleet } from '../fleet.js';
import type { Match } from '../node/links.js';
import { conditionOf, isDeleting, isHandedOver } from '../objects.js';
import { clusterIdOf, machineType, type Machine } from './schema.js';
import { SPEC_WARNINGS, specWarnings, type MachineOutcome } from './conditions.js';
import { MACHINE_FINALIZER } from '../names.js';
import { historyOf } from './history.js';
import { presentMachine } from './presentation.js';
import type { Instance, InstanceSpec } from '../provider/provider.js';
import type { Providers } from '../provider/providers.js';

export class MachineKind implements Kind<Machine, InstanceSpec, Instance> {
  readonly type = machineType;
  readonly finalizer = MACHINE_FINALIZER;
  /** A Machine stands for one instance. Whatever owns the Machine decides about another. */
  readonly lifecycle: Lifecycle = { whenLost: 'fail', whenFailed: 'fail' };
  readonly clusterId = clusterIdOf;
  readonly history = historyOf;
  readonly isPaused = isHandedOver;
  readonly topLevel: (machine: Machine) => Labelled;
  readonly watches: readonly Watch[];
  readonly #providers: Providers;
  readonly #fleet: Fleet;
  readonly #metrics: FailureMetrics;

  constructor(providers: Providers, fleet: Fleet, metrics: FailureMetrics) {
    this.topLevel = fleet.topLevel;
    this.watches = [
      fleet.watchOwners,
      watching(
        fleet.nodes,
        (node) =>
          fleet.links
            .machinesAround(node)
            .filter(isDeleting)
            .map(({ metadata }) => keyOf(metadata)),
        ({ metadata }) => metadata.uid,
      ),
    ];
    this.#fleet = fleet;
    this.#providers = providers;
    this.#metrics = metrics;
  }

  assign(
    machine: Machine,
    recordedProvider: string | undefined,
  ): Assignment<InstanceSpec, Instance> {
    return this.#providers.assign(machine, recordedProvider);
  }

  /** Hooks and the drain hold every step of a deletion, leaving a load balancer included. */
  gate(machine: Machine, move: Move, { sight }: Pick<MachineOutcome, 'sight'>): Wait | undefined {
    return isDeleting(machine)
      ? deletionGate(machine, this.#match(machine, sight), move)
      : undefined;
  }

  present(draft: Machine, outcome: MachineOutcome): void {
    if (draft.metadata.finalizers?.includes(this.finalizer)) this.#fleet.noteShard(draft);
    presentMachine(
      draft,
      outcome,
      this.#providers.named(outcome.provider),
      isDeleting(draft) ? this.#match(draft, outcome.sight) : undefined,
    );
  }

  afterPass({ metadata }: Machine, { news }: MachineOutcome): void {
    for (const item of news) {
      if (item.type === 'failure' && item.during !== 'observe') {
        this.#metrics.count(metadata, item.during, item.failure.code);
      }
    }
  }

  notices(machine: Machine, outcome: MachineOutcome): Notice[] {
    const message = specWarnings(outcome);
    const shown = conditionOf(machine, SPEC_WARNINGS)?.message;
    // Only a pass that writes the condition speaks, so the warning comes once.
    const isNew =
      message !== undefined &&
      message !== shown &&
      !['looking', 'failed'].includes(outcome.standing.type);
    return isNew ? [{ type: 'Warning', reason: 'Doubtful', message }] : [];
  }

  forget(key: string): void {
    this.#metrics.forget(key);
  }

  /** By what this pass has seen, since a Node can have joined before status names the instance. */
  #match(machine: Machine, sight: MachineOutcome['sight']): Match {
    if (!sight || !('claim' in sight) || sight.claim === 'foreign' || sight.phase !== 'ready') {
      return this.#fleet.links.match(machine);
    }
    const { providerId: providerID, addresses } = sight.state;
    return this.#fleet.links.match({
      ...machine,
      status: {
        nodeRef: machine.status?.nodeRef,
        addresses: [...addresses],
        providerStatus: { providerID },
      },
    });
  }
}
