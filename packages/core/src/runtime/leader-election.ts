import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { jitter } from '../base/backoff.js';
import { monotonicMs, sleep, withDeadline, type Cancel } from '../base/clock.js';
import { messageOf, NoAnswerError, SetupError } from '../base/errors.js';
import { refusedWith, unlessMissing } from '../kube/api.js';
import { leaseType, type LeaseObject } from '../kube/built-in-types.js';
import type { ObjectName } from '../kube/objects.js';
import type { WatchServices } from '../kube/watch-cache.js';

/** Whether this manager is the one that acts. */
export interface Leadership {
  /** Whether this process may write to a cloud right now. */
  isHeld(): boolean;
  /** Aborts when the lease lapses, which stops a call that has begun but is not yet sent. */
  readonly lapse?: AbortSignal;
}

export interface ElectionOptions {
  readonly lease: ObjectName;
  readonly identity: string;
  /** The leader stops after two thirds of this without renewing, and tries every two fifteenths. */
  readonly leaseMs: number;
}

/** Leader election on a Lease. Expiry is judged by this process's monotonic clock, so skew and steps are safe. */
export class LeaderElection implements Leadership {
  readonly #options: ElectionOptions;
  readonly #services: WatchServices;
  /** The last version of the Lease, and when we first saw it. */
  #seen?: { readonly lease: LeaseObject; readonly at: number };
  #heldUntil = -Infinity;
  readonly #lapsing = new AbortController();
  #cancelLapse?: Cancel;

  constructor(options: ElectionOptions, services: WatchServices) {
    this.#options = options;
    this.#services = services;
    setMaxListeners(0, this.lapse); // One for each call in flight.
  }

  get lapse(): AbortSignal {
    return this.#lapsing.signal;
  }

  isHeld(): boolean {
    return monotonicMs(this.#services.clock) < this.#heldUntil;
  }

  /** Calls `onElected` once. Resolves when `signal` aborts, and rejects if the lease is lost. */
  async run(onElected: () => void, signal: AbortSignal): Promise<void> {
    while (!(await this.#tryToHold(signal))) {
      if (!(await this.#pause(signal))) return;
    }
    onElected();
    while (await this.#pause(signal)) {
      if (this.isHeld()) await this.#tryToHold(signal);
      if (!this.isHeld()) throw new Error(`Lost the lease ${this.#options.lease.name}`);
    }
  }

  /** Lets a standby take over at once. Call it only after the last pass has ended. */
  async release(): Promise<void> {
    this.#cancelLapse?.();
    if (!this.isHeld()) return;
    this.#heldUntil = -Infinity;
    const { kube, clock, log } = this.#services;
    try {
      await withDeadline(clock, this.#options.leaseMs / 3, async (signal) => {
        const lease = await kube.get(leaseType, this.#options.lease, { signal });
        if (lease.spec?.holderIdentity !== this.#options.identity) return;
        await this.#write(lease, { holderIdentity: '' }, signal);
      });
    } catch (error) {
      log.warn('Could not release the lease', { error: messageOf(error) });
    }
  }

  async #pause(signal: AbortSignal): Promise<boolean> {
    const { clock, random } = this.#services;
    await sleep(clock, jitter((this.#options.leaseMs * 2) / 15, random), signal);
    return !signal.aborted;
  }

  async #tryToHold(stopping: AbortSignal): Promise<boolean> {
    const { clock, log } = this.#services;
    const { leaseMs } = this.#options;
    const askedAt = monotonicMs(clock);
    const wasHeld = this.isHeld();
    try {
      const won = await withDeadline(clock, leaseMs / 3, (signal) => this.#claim(signal), stopping);
      // Passes have dropped their work during a lapse, so a late renewal does not undo it.
      const hasLapsed = wasHeld && !this.isHeld();
      this.#heldUntil = won && !hasLapsed ? askedAt + (leaseMs * 2) / 3 : -Infinity;
      if (won || wasHeld) {
        this.#cancelLapse?.();
        this.#cancelLapse = clock.after(this.#heldUntil - monotonicMs(clock), () =>
          this.#lapsing.abort(new NoAnswerError('The lease has lapsed')),
        );
      }
      return won;
    } catch (error) {
      if (!wasHeld && refusedWith(error, 403, 404)) {
        throw new SetupError(
          `Cannot take the Lease: ${messageOf(error)}. Grant the rights that deploy/rbac.yaml lists, or choose another namespace for it`,
        );
      }
      if (!stopping.aborted && !refusedWith(error, 409)) {
        log.warn('Could not reach the lease', { error: messageOf(error) });
      }
      return false;
    }
  }

  async #claim(signal: AbortSignal): Promise<boolean> {
    const { kube, clock } = this.#services;
    const { identity, leaseMs } = this.#options;
    const lease = await unlessMissing(kube.get(leaseType, this.#options.lease, { signal }));
    const isOurs = lease?.spec?.holderIdentity === identity;
    if (lease && !isOurs && !this.#isFree(lease)) return false;

    // The API server insists on six fractional digits.
    const now = new Date(clock.now()).toISOString().replace('Z', '000Z');
    const takeover = {
      holderIdentity: identity,
      acquireTime: now,
      leaseTransitions: lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0,
    };
    const renewal = { renewTime: now, leaseDurationSeconds: Math.ceil(leaseMs / 1000) };
    await this.#write(lease, isOurs ? renewal : { ...takeover, ...renewal }, signal);
    return true;
  }

  #isFree(lease: LeaseObject): boolean {
    const now = monotonicMs(this.#services.clock);
    // Not by version alone, since a restored etcd uses versions again.
    if (!this.#seen || !isDeepStrictEqual(this.#seen.lease, lease)) {
      this.#seen = { lease, at: now };
    }
    const { holderIdentity, leaseDurationSeconds = 0 } = lease.spec ?? {};
    return !holderIdentity || now >= this.#seen.at + leaseDurationSeconds * 1000;
  }

  async #write(
    current: LeaseObject | undefined,
    spec: LeaseObject['spec'],
    signal: AbortSignal,
  ): Promise<void> {
    const { kube } = this.#services;
    const name = this.#options.lease;
    if (current) {
      const metadata = { resourceVersion: current.metadata.resourceVersion };
      await kube.patch(leaseType, name, { metadata, spec }, { signal });
    } else {
      const { apiVersion, kind } = leaseType;
      await kube.create(leaseType, { apiVersion, kind, metadata: { ...name }, spec }, { signal });
    }
  }
}
