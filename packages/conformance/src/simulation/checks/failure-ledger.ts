import { wishesOf } from '@cloud-actuator/core';
import type { Machine } from '@cloud-actuator/machine-api';
import type { ModelCloud } from '../cloud/model-cloud.js';
import type { Cluster } from '../world/cluster.js';
import type { World } from '../world/world.js';
import { hasFailed, isDeleting } from './machines.js';

/** Holds each Machine to showing, in the cloud's words, why its instance ended by itself. */
export class FailureLedger {
  /** By owner: all that the cloud has said, and what is still to be shown. */
  readonly #said = new Map<string | undefined, string[]>();
  readonly #owed = new Map<string | undefined, string>();

  readonly #world: World;

  constructor(world: World, cluster: Cluster, cloud: ModelCloud) {
    this.#world = world;
    cloud.listeners.push({
      failed: ({ marks: { owner } }, { message }) => {
        this.#said.set(owner, [...(this.#said.get(owner) ?? []), message]);
        const machine = cluster.machineOf(owner);
        if (machine && !isPastCaring(machine)) this.#owed.set(owner, message);
      },
    });
    cluster.machines.listeners.push((before, after) => {
      if (!after) return;
      const owner = cluster.ownerOf(after);
      if (hasFailed(after) && !(before && hasFailed(before))) this.#judgeVerdict(owner, after);
      const words = this.#owed.get(owner);
      if (words === undefined) return;
      if (isPastCaring(after) || JSON.stringify(after.status ?? {}).includes(words)) {
        this.#owed.delete(owner);
      }
    });
  }

  get unshown(): string[] {
    return [...this.#owed.values()].map((words) => `No Machine has shown that ${words}`);
  }

  /** A Machine whose instance is lost has no `errorReason`. The loss must be real, and be quoted. */
  #judgeVerdict(owner: string, { metadata, status = {} }: Machine): void {
    const { errorReason, errorMessage = '' } = status;
    const isQuoted = this.#said.get(owner)?.some((words) => errorMessage.includes(words)) === true;
    if (errorMessage !== '' && (isQuoted || errorReason !== undefined)) return;
    this.#world.trace.violate(
      'never silent',
      `${metadata.name} has failed with "${errorMessage}", which is not what the cloud said`,
    );
  }
}

function isPastCaring(machine: Machine): boolean {
  return isDeleting(machine) || hasFailed(machine) || wishesOf(machine).paused;
}
