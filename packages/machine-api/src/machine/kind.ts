import {
  copyJson,
  keyOf,
  refusal,
  timestamp,
  watching,
  type Assignment,
  type History,
  type Kind,
  type Labelled,
  type Lifecycle,
  type Move,
  type Notice,
  type Wait,
  type Watch,
} from '@cloud-actuator/core';
import type { FailureMetrics } from './failure-metrics.js';
import { deletionGate, newlyUndrained } from './deletion.js';
import type { Fleet } from '../fleet.js';
import { drainedFor } from '../node/cordon.js';
import type { Match } from '../node/links.js';
import { conditionOf, isDeleting, isHandedOver, setCondition } from '../objects.js';
import type { Services } from '../services.js';
import type { Cascades } from '../set/cascades.js';
import { malformed } from '../shapes.js';
import { malformedStatusNotices, mendStatus, wellFormed } from '../well-formed.js';
import { clusterIdOf, machineType, type Machine } from './schema.js';
import { SPEC_WARNINGS, specWarnings, type MachineOutcome } from './conditions.js';
import { MACHINE_FINALIZER } from '../names.js';
import { historyOf, wasSettled } from './history.js';
import { presentMachine } from './presentation.js';
import type { Instance, InstanceSpec } from '../provider/provider.js';
import type { Providers } from '../provider/providers.js';

const read = (machine: Machine): Machine => wellFormed(machineType, machine);

/** The reconciler hands over Machines as they are stored, so each method reads its Machine first. */
export class MachineKind implements Kind<Machine, InstanceSpec, Instance> {
  readonly type = machineType;
  readonly finalizer = MACHINE_FINALIZER;
  /** A Machine stands for one instance. Whatever owns the Machine decides about another. */
  readonly lifecycle: Lifecycle = { whenLost: 'fail', whenFailed: 'fail' };
  readonly clusterId = clusterIdOf;
  readonly history = (stored: Machine): History => historyOf(read(stored));
  readonly wasSettled = wasSettled;
  readonly topLevel: (machine: Machine) => Labelled;
  readonly watches: readonly Watch[];
  readonly #providers: Providers;
  readonly #fleet: Fleet;
  readonly #cascades: Cascades;
  readonly #metrics: FailureMetrics;
  readonly #leftovers = new WeakSet<Machine>();

  constructor(providers: Providers, { fleet, cascades }: Services, metrics: FailureMetrics) {
    this.topLevel = fleet.topLevel;
    this.watches = [
      fleet.watchOwners,
      cascades.watch,
      watching(
        fleet.nodes,
        (node) =>
          fleet.links
            .machinesAround(node)
            .filter(isDeleting)
            .map(({ metadata }) => keyOf(metadata)),
        (node) => [node.metadata.uid, node.spec?.providerID, drainedFor(node) === undefined],
      ),
    ];
    this.#fleet = fleet;
    this.#cascades = cascades;
    this.#providers = providers;
    this.#metrics = metrics;
  }

  assign(
    stored: Machine,
    recordedProvider: string | undefined,
  ): Assignment<InstanceSpec, Instance> {
    const machine = read(stored);
    const assignment = this.#providers.assign(machine, recordedProvider);
    // A deletion goes on with what can be read.
    const faults = isDeleting(machine) ? undefined : malformed(machine, 'spec');
    if (faults === undefined) return assignment;
    return {
      ...assignment,
      decode: () => {
        throw refusal('invalid', 'InvalidSpec', faults);
      },
    };
  }

  isPaused(stored: Machine): boolean {
    const machine = read(stored);
    return isHandedOver(machine) || this.#cascades.protectionOf(machine)?.type === 'hold';
  }

  spares(stored: Machine): string | undefined {
    const protection = this.#cascades.protectionOf(read(stored));
    return protection?.type === 'spare' ? protection.message : undefined;
  }

  /** What is left of a spared Machine whose instance has gone anyway, such as a dedicated host, may still be released. */
  async confirm(stored: Machine, signal: AbortSignal): Promise<boolean> {
    const machine = read(stored);
    return this.#leftovers.has(machine) || this.#cascades.confirm(machine, signal);
  }

  /** Hooks and the drain hold every step of a deletion, leaving a load balancer included. */
  gate(stored: Machine, move: Move, { sight }: Pick<MachineOutcome, 'sight'>): Wait | undefined {
    const machine = read(stored);
    if (!isDeleting(machine)) return undefined;
    const isSpared = this.spares(machine) !== undefined;
    if (isSpared && sight?.phase === 'absent') this.#leftovers.add(machine);
    else this.#leftovers.delete(machine);
    return deletionGate(machine, this.#match(machine, sight), move, isSpared);
  }

  /** A malformed status is mended. A malformed spec is left as the user wrote it. */
  present(draft: Machine, outcome: MachineOutcome): void {
    mendStatus(machineType, draft);
    const stored = draft.spec;
    const reading = read({ ...draft });
    if (reading.spec !== stored) draft.spec = reading.spec && copyJson(reading.spec);
    this.#present(draft, outcome);
    if (malformed(reading, 'spec') !== undefined) draft.spec = stored;
  }

  #present(draft: Machine, outcome: MachineOutcome): void {
    if (draft.metadata.finalizers?.includes(this.finalizer)) this.#fleet.noteShard(draft);
    const hold = outcome.standing.type === 'paused' && this.#cascades.protectionOf(draft);
    if (hold && hold.type === 'hold') {
      const { reason, message } = hold;
      const finding = { type: 'Settled', status: 'False', severity: 'Info', reason, message };
      setCondition(draft, finding, timestamp(outcome.now));
      return;
    }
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

  notices(stored: Machine, outcome: MachineOutcome): Notice[] {
    const machine = read(stored);
    const message = specWarnings(outcome);
    const shown = conditionOf(machine, SPEC_WARNINGS)?.message;
    // Only a pass that writes the condition speaks, so the warning comes once.
    const isNew =
      message !== undefined &&
      message !== shown &&
      !['looking', 'failed'].includes(outcome.standing.type);
    return [
      ...(isNew ? [{ type: 'Warning', reason: 'Doubtful', message } as const] : []),
      ...this.#undrainedNotices(machine, outcome),
      ...malformedStatusNotices(machine),
    ];
  }

  #undrainedNotices(machine: Machine, { standing, sight }: MachineOutcome): Notice[] {
    if (!isDeleting(machine) || ['paused', 'released'].includes(standing.type)) return [];
    const message = newlyUndrained(machine, this.#match(machine, sight));
    return message === undefined ? [] : [{ type: 'Warning', reason: 'DrainSkipped', message }];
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
