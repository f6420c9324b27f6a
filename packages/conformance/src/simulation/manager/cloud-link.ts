import {
  CloudError,
  findFailure,
  messageOf,
  networkFailure,
  type Accepted,
  type OperationStatus,
} from '@cloud-actuator/core';
import type { Referee } from '../checks/referee.js';
import type { Listing, ModelCloud, Zone } from '../cloud/model-cloud.js';
import type { CloudClient, Write } from '../cloud/provider.js';
import { SECOND } from '../world/virtual-clock.js';
import type { World } from '../world/world.js';
import { exchange, type Sender } from './network.js';

/** One manager's unreliable connection to the model cloud. */
export class CloudLink implements CloudClient {
  constructor(
    private readonly world: World,
    private readonly sender: Sender,
    private readonly cloud: ModelCloud,
    private readonly referee: Referee,
    /** Hears of each write as it leaves, which is the worst time for something to happen. */
    private readonly onWrite: (write: Write) => void,
  ) {}

  list(zone: Zone, signal: AbortSignal): Promise<Listing> {
    this.referee.worked('cloud read', `list ${zone}`);
    return this.#send(`list ${zone}`, signal, () => this.cloud.list(zone));
  }

  operation(id: string, signal: AbortSignal): Promise<OperationStatus> {
    this.referee.worked('cloud read', `poll ${id}`);
    return this.#send(`poll ${id}`, signal, () => this.cloud.operation(id));
  }

  async write(write: Write, signal: AbortSignal): Promise<Accepted> {
    signal.throwIfAborted();
    const { world, sender, referee } = this;
    const label = describe(write);
    const sentAt = world.clock.now();
    world.trace.note(sender.name, `sends ${label}`);
    referee.worked('write', label);
    referee.writeSent(sender.name, write, label);
    this.onWrite(write);
    try {
      const accepted = await this.#send(label, signal, () => this.#apply(write, sentAt));
      world.trace.note(sender.name, `hears that ${label} is accepted`);
      return accepted;
    } catch (error) {
      world.trace.note(sender.name, `hears that ${label} failed: ${messageOf(error)}`);
      throw error;
    } finally {
      referee.writeEnded(sender.name, write);
    }
  }

  #apply(write: Write, sentAt: number): Accepted {
    switch (write.verb) {
      case 'create':
        return this.cloud.launch(write.launch, sentAt);
      case 'update':
        return this.cloud.revise(write.id, write.to);
      case 'delete':
        return this.cloud.terminate(write.id);
    }
  }

  async #send<T>(label: string, signal: AbortSignal, work: () => T): Promise<T> {
    const { world, sender } = this;
    const serve = (): T => {
      if (!world.faults.strikes('cloud-throttling', `${sender.name}'s ${label}`)) return work();
      throw new CloudError({
        reason: 'throttled',
        code: 'SlowDown',
        message: 'Too many requests',
        retryAfterMs: sender.dice.pick([undefined, SECOND, 10 * SECOND]),
        mayHaveTakenEffect: false,
      });
    };
    try {
      return await exchange(world, sender, { to: 'cloud', label, signal, serve });
    } catch (error) {
      throw new CloudError(findFailure(error) ?? networkFailure(error, signal));
    }
  }
}

function describe(write: Write): string {
  switch (write.verb) {
    case 'create':
      return `create ${write.launch.name} in ${write.zone} with token ${write.launch.token?.slice(0, 8) ?? ''}`;
    case 'update':
      return `update ${write.id} to revision ${write.to}`;
    case 'delete':
      return `delete ${write.id}`;
  }
}
