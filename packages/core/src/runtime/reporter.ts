import { LRUCache } from 'lru-cache';
import { messageOf, stackOf } from '../base/errors.js';
import type { Logger } from '../base/logger.js';
import { digest } from '../base/random.js';
import { StackLog } from '../base/stack-log.js';
import { refusedWith } from '../kube/api.js';
import { keyOf, type KubeObject } from '../kube/objects.js';
import type { EventRecorder } from './events.js';
import type { Metrics } from './metrics.js';

export interface ReporterServices {
  readonly log: Logger;
  readonly metrics: Metrics;
  readonly events?: EventRecorder;
}

const MOST_OBJECTS = 20_000;
const MOST_MESSAGES_EACH = 10;
const LONGEST_MESSAGE = 1000;

/** Reports a controller's refused writes and bugs: as a metric, a log line, and one event for each message. */
export class Reporter {
  readonly #controller: string;
  readonly #services: ReporterServices;
  readonly #stacks = new StackLog();
  /** Digests of the latest messages, by reason and object. */
  readonly #announced = new LRUCache<string, string[]>({ max: MOST_OBJECTS });

  constructor(controller: string, services: ReporterServices) {
    this.#controller = controller;
    this.#services = services;
  }

  async refusal(error: unknown, object: KubeObject, log: Logger): Promise<void> {
    this.#count('write', refusalReason(error));
    log.error('Pass failed', { error: messageOf(error) });
    await this.#announce(object, 'FailedWrite', error, log);
  }

  /** The object's next refusal gets an event, even if it has the same message as an earlier one. */
  forgetRefusals(object: KubeObject): void {
    this.#announced.delete(idOf('FailedWrite', object));
  }

  async bug(error: unknown, object: KubeObject | undefined, log: Logger): Promise<void> {
    this.#count('reconcile', 'internal');
    const withError = log.child({ error: messageOf(error) });
    if (!this.#stacks.once(withError, stackOf(error))) withError.error('Internal error');
    if (object) await this.#announce(object, 'InternalError', error, log);
  }

  #count(during: string, reason: string): void {
    this.#services.metrics.failures.inc({ controller: this.#controller, during, reason });
  }

  async #announce(object: KubeObject, reason: string, error: unknown, log: Logger): Promise<void> {
    const message = messageOf(error).slice(0, LONGEST_MESSAGE);
    const id = idOf(reason, object);
    const earlier = this.#announced.get(id) ?? [];
    if (earlier.includes(digest(message))) return;
    this.#announced.set(id, [...earlier, digest(message)].slice(-MOST_MESSAGES_EACH));
    await this.#services.events?.record(object, { type: 'Warning', reason, message }, log);
  }
}

function idOf(reason: string, { metadata }: KubeObject): string {
  return `${reason} ${metadata.uid ?? keyOf(metadata)}`;
}

/** In the terms that the metric uses for a cloud's failures. */
function refusalReason(error: unknown): string {
  if (refusedWith(error, 401, 403)) return 'denied';
  return refusedWith(error, 500) ? 'unavailable' : 'invalid';
}
