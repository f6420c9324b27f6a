import type { CloudKit, Read, SharedList } from '@cloud-actuator/core';
import { LARGEST_PAGE } from './api.js';
import { toInstance, type GcpInstance } from './instance.js';
import type { Location } from './location.js';
import type { OperationResource } from './sdk.js';
import type { ZoneApi } from './zone-api.js';

export interface RunningOperation {
  readonly name: string;
  /** Such as `insert`, `delete` or `stop`. */
  readonly type: string;
}

/** What a zone holds under one instance name. */
export interface Slot {
  readonly instance?: GcpInstance;
  /** Anybody's unfinished operations on it. */
  readonly operations: readonly RunningOperation[];
}

/** Google states no longest filter, so this keeps one under 2,000 characters. */
const MOST_NAMES_IN_A_FILTER = 30;
const EMPTY_SLOT: Slot = { operations: [] };

/** One zone of one project, as one account sees it. Two lists serve all the Machines in it. */
export class Zone {
  readonly #slots: SharedList<Slot>;

  constructor(
    readonly api: ZoneApi,
    readonly location: Location,
    kit: CloudKit,
  ) {
    this.#slots = kit.sharedList((signal) => this.#list(signal), {
      above: LARGEST_PAGE,
      limit: MOST_NAMES_IN_A_FILTER,
      list: (names, signal) => this.#list(signal, names),
    });
  }

  /** `undefined` while a recent enough list is on its way. */
  slot(name: string, read: Read): Slot | undefined {
    const answer = this.#slots.read(name, read);
    return answer && (answer.item ?? EMPTY_SLOT);
  }

  /** Every insert of this instance that the zone remembers, finished or not. */
  async insertsOf(name: string, signal: AbortSignal): Promise<OperationResource[]> {
    // A valid instance name holds nothing that is special in a pattern.
    const all = await this.api.listOperations(`targetLink eq ".*/instances/${name}"`, signal);
    return all.filter(({ operationType }) => operationType === 'insert');
  }

  /** Operations come first, so that the instances show the effect of any that is not among them. */
  async #list(signal: AbortSignal, names?: readonly string[]): Promise<Map<string, Slot>> {
    const slots = new Map<string, Slot>();
    for (const operation of await this.api.listOperations('status != DONE', signal)) {
      const [, name] = /\/instances\/([^/]+)$/.exec(operation.targetLink ?? '') ?? [];
      if (name === undefined || operation.status === 'DONE') continue;
      const running = { name: operation.name ?? '', type: operation.operationType ?? '' };
      slots.set(name, { operations: [...(slots.get(name)?.operations ?? []), running] });
    }
    // Not by our marks, because a stranger's instance can hold a Machine's name.
    for (const resource of await this.api.listInstances(signal, names)) {
      const instance = toInstance(resource, this.location);
      slots.set(instance.instanceId, {
        ...(slots.get(instance.instanceId) ?? EMPTY_SLOT),
        instance,
      });
    }
    return slots;
  }
}
