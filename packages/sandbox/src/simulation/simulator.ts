import { systemClock, type Clock } from '@cloud-actuator/core';
import { Faults, type Fault } from './faults.js';
import {
  LoopbackServer,
  type Certificate,
  type HttpReply,
  type Reply,
  type Request,
} from './server.js';
import { Timeline } from './timeline.js';

/** What every simulator takes. */
export interface SimulatorOptions {
  /** Default: the system's. */
  readonly clock?: Clock;
  /** Added to every call. Default: 0. */
  readonly latencyMs?: number;
  /** Default: the cloud's own. */
  readonly pageSize?: number;
}

/** What a fault can do to a call on any cloud. */
export interface CallEffect {
  /**
   * What the caller gets in place of the answer, such as `'drop'` or `htmlPage()`. A function is
   * given the true answer. The call is still carried out, unless the effect also refuses it.
   */
  readonly reply?: Reply | ((answer: HttpReply) => Reply);
  /** Runs when the call has been carried out, before it is answered. */
  readonly beforeReply?: () => unknown;
}

/** Bounds the memory of a sandbox that is left running. */
const CALLS_KEPT = 100_000;

/** What every cloud's simulator has: a server, time, faults and a log of calls. */
export abstract class Simulator<
  Effect extends CallEffect,
  Call extends { readonly method: string },
> {
  /** The authenticated calls received, oldest first. */
  readonly calls: Call[] = [];
  /** How many requests have come, those for tokens included. */
  requests = 0;
  protected readonly timeline: Timeline;
  readonly #latencyMs: number;
  readonly #faults = new Faults<Effect>();
  readonly #server: LoopbackServer;
  #serial = 1;

  protected constructor(
    { clock = systemClock, latencyMs = 0 }: SimulatorOptions,
    certificate?: Certificate,
  ) {
    this.#server = new LoopbackServer((request) => this.#handle(request), certificate);
    this.timeline = new Timeline(clock);
    this.#latencyMs = latencyMs;
  }

  get url(): string {
    return this.#server.url;
  }

  /** Returns a function that lifts the fault. */
  inject(fault: Fault<Effect>): () => void {
    return this.#faults.inject(fault);
  }

  async stop(): Promise<void> {
    this.timeline.stop();
    await this.#server.stop();
  }

  protected readonly nextSerial = (): number => ++this.#serial;

  protected async listen(): Promise<this> {
    await this.#server.start();
    return this;
  }

  /** `receive` logs the call, and says what a fault does to it. */
  protected abstract answer(
    request: Request,
    receive: (call: Call, resource: string | undefined) => Partial<Effect>,
  ): Reply;

  /** The method by which a fault names a request that is not logged, such as one for a token. */
  protected unloggedMethod?(request: Request): string | undefined;

  async #handle(request: Request): Promise<Reply> {
    this.requests += 1;
    if (this.#latencyMs > 0) {
      await new Promise<void>((resolve) => this.timeline.after(this.#latencyMs, resolve));
    }
    const unlogged = this.unloggedMethod?.(request);
    let effect: Partial<Effect> =
      (unlogged === undefined ? undefined : this.#faults.strike(unlogged, undefined)) ?? {};
    const reply = this.answer(request, (call, resource) => {
      if (this.calls.push(call) > CALLS_KEPT) this.calls.shift();
      return (effect = this.#faults.strike(call.method, resource) ?? {});
    });
    await effect.beforeReply?.();
    const substitute: CallEffect['reply'] = effect.reply;
    if (typeof substitute !== 'function') return substitute ?? reply;
    return typeof reply === 'string' ? reply : substitute(reply);
  }
}
