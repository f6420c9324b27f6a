import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import type { Caches } from '../kube/caches.js';
import { distinctName } from '../kube/objects.js';
import type { Leadership } from './leader-election.js';

const QUICK = [0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30];
const OUTCOMES = ['done', 'requeue', 'retry', 'error'];
const SLOW = [1, 5, 15, 60, 300, 900, 3600, 4 * 3600];

/** The framework's own metrics. None has a series per object. */
export class Metrics {
  readonly queueDepth: Gauge<'controller'>;
  readonly queueLatency: Histogram<'controller'>;
  readonly passDuration: Histogram<'controller' | 'outcome'>;
  readonly cloudCalls: Counter<'provider' | 'method' | 'result'>;
  readonly throttled: Counter<'provider'>;
  readonly failures: Counter<'controller' | 'during' | 'reason'>;
  readonly gateWait: Histogram<'controller' | 'reason'>;
  readonly #registry: Registry;

  constructor(registry: Registry) {
    this.#registry = registry;
    this.queueDepth = new Gauge(
      this.#about('queue_depth', 'Objects waiting for a pass', ['controller']),
    );
    this.queueLatency = new Histogram({
      ...this.#about('queue_latency_seconds', 'How long objects wait for a pass', ['controller']),
      buckets: QUICK,
    });
    this.passDuration = new Histogram({
      ...this.#about('pass_duration_seconds', 'How long passes take', ['controller', 'outcome']),
      buckets: QUICK,
    });
    this.cloudCalls = new Counter(
      this.#about('cloud_calls_total', 'Requests sent to a cloud', [
        'provider',
        'method',
        'result',
      ]),
    );
    this.throttled = new Counter(
      this.#about(
        'throttled_total',
        "Times that an object began to wait for the cloud's rate limit or our own",
        ['provider'],
      ),
    );
    this.failures = new Counter(
      this.#about('failures_total', 'Failures that were announced', [
        'controller',
        'during',
        'reason',
      ]),
    );
    this.gateWait = new Histogram({
      ...this.#about('gate_wait_seconds', 'How long waits lasted, counted as they end', [
        'controller',
        'reason',
      ]),
      buckets: SLOW,
    });
  }

  /** Gives a controller its series before their first sample, so that a rate sees that one too. */
  introduce(controller: string): void {
    this.queueLatency.zero({ controller });
    for (const outcome of OUTCOMES) this.passDuration.zero({ controller, outcome });
  }

  /** Adds the gauges that are read as they are scraped. */
  follow(caches: Caches, leadership: Leadership): void {
    new Gauge({
      ...this.#about('watch_staleness_seconds', 'Time since a watch last showed that it works', [
        'kind',
      ]),
      collect() {
        const types = caches.all.map(({ type }) => type);
        for (const { type, synced, silentMs } of caches.all) {
          if (synced) this.set({ kind: distinctName(type, types) }, silentMs / 1000);
        }
      },
    });
    new Gauge({
      ...this.#about('leader', 'Whether this manager acts', []),
      collect() {
        this.set(Number(leadership.isHeld()));
      },
    });
  }

  #about<Label extends string>(
    name: string,
    help: string,
    labelNames: Label[],
  ): { name: string; help: string; labelNames: Label[]; registers: Registry[] } {
    return { name: `cloud_actuator_${name}`, help, labelNames, registers: [this.#registry] };
  }
}
