import { withDeadline, type Clock } from '../../base/clock.js';
import type { Logger } from '../../base/logger.js';
import { digest, type Random } from '../../base/random.js';
import type { KubeApi } from '../../kube/api.js';
import type { KubeObject } from '../../kube/objects.js';
import type { Pass } from '../../runtime/controller.js';
import type { EventRecorder } from '../../runtime/events.js';
import type { Leadership } from '../../runtime/leader-election.js';
import type { Metrics } from '../../runtime/metrics.js';
import type { SecretStore } from '../../runtime/secret-store.js';
import type { Change, ResourceSpec } from '../contract/actuator.js';
import { shorten, toFailure, type Failure } from '../contract/failure.js';
import type { Call, Reader, Target } from '../contract/target.js';
import { wishesOf, type Wishes } from '../decision/annotations.js';
import type { Sight, Situation } from '../decision/facts.js';
import type { Move } from '../decision/steps.js';
import type { Keepsakes } from '../keepsakes.js';
import type { Kind, News, Outcome } from '../kind.js';
import { DIGEST_LENGTH } from '../record/changes.js';
import {
  RECORD_ANNOTATION,
  writeRecord,
  type ResourceRecord,
  type Site,
} from '../record/record.js';
import { LONGEST_STORE_MS, type Circumstances } from '../record/transitions.js';
import type { Families } from './families.js';
import type { Memory } from './memory.js';
import { PassSecrets } from './pass-secrets.js';
import { Scope } from './scope.js';
import { isUnfinished, readSubject, type Subject } from './subject.js';

export interface ActuationServices {
  readonly kube: KubeApi;
  readonly clock: Clock;
  readonly random: Random;
  readonly secrets: SecretStore;
  readonly events: EventRecorder;
  readonly families: Families;
  readonly leadership: Leadership;
  readonly metrics: Metrics;
  readonly keepsakes: Keepsakes;
  readonly createTimeoutMs: number;
  readonly isRehearsal: boolean;
  readonly onOutcome?: (object: KubeObject, outcome: Outcome<unknown, unknown>) => void;
}

export const CALL_DEADLINE_MS = 30_000;
const DEFAULT_LANDING_MS = 5 * 60_000;

/** What one pass knows and has found out. */
export class Context<
  T extends KubeObject = KubeObject,
  Spec extends ResourceSpec = ResourceSpec,
  State = unknown,
> {
  readonly subject: Subject<Spec, State>;
  readonly wishes: Wishes;
  readonly scope: Scope<T>;
  readonly secrets: PassSecrets;
  readonly reader: Reader;
  readonly log: Logger;
  readonly news: News[] = [];
  /** What `prepare` warned of. It becomes news only with the create that it is about. */
  readonly doubts: News[] = [];
  record: ResourceRecord;
  sight?: Sight<State>;
  /** What the decision table chose, whether or not the gate let it through. */
  move?: Move;
  changes: readonly Change[] = [];

  constructor(
    readonly kind: Kind<T, Spec, State>,
    readonly pass: Pass<T>,
    readonly memory: Memory,
    readonly services: ActuationServices,
  ) {
    const { object, wake } = pass;
    this.subject = readSubject(kind, object);
    this.record = this.subject.record;
    this.wishes = wishesOf(object);
    this.scope = new Scope(services.kube, kind.type, pass);
    // After a start, one list wakes every settled object at once. None that is new may wait behind them.
    const isRoutine =
      !memory.hasConcluded && !memory.isLookingAgain && !isUnfinished(object, this.record);
    this.reader = memory.beginPass(
      readerId(kind.type.kind, pass.key),
      isRoutine ? pass.wakeLater : wake,
    );
    this.secrets = new PassSecrets(
      services.secrets,
      this.reader.id,
      object.metadata.namespace ?? 'default',
      wake,
    );
    this.log = pass.log.child({ provider: this.subject.assignment?.provider });
    if (object.metadata.deletionTimestamp !== undefined) {
      memory.deletingSince ??= services.clock.now();
    }
  }

  get circumstances(): Circumstances {
    return {
      now: this.services.clock.now(),
      random: this.services.random,
      shortestRetryMs: this.subject.assignment?.actuator.shortestRetryMs,
      specDigest: () => this.#specDigest(),
    };
  }

  get situation(): Situation {
    const { kind, subject, wishes, record, memory } = this;
    const { object } = this.pass;
    return {
      now: this.services.clock.now(),
      paused: wishes.paused || kind.isPaused?.(object) === true,
      policy: wishes.policy,
      adopts: wishes.adopts,
      deletingSince: memory.deletingSince,
      sparedBecause: memory.deletingSince === undefined ? undefined : kind.spares?.(object),
      held: object.metadata.finalizers?.includes(kind.finalizer) === true,
      failedBefore: kind.history?.(object).hasFailed === true,
      unexplainedTrace: subject.unexplainedTrace,
      record,
      specFailure: subject.failure,
      specDigest: (record.setback ?? record.updates) && this.#specDigest(),
      lifecycle: kind.lifecycle,
      createTimeoutMs: this.services.createTimeoutMs,
      landingMs: LONGEST_STORE_MS + (subject.assignment?.actuator.landingMs ?? DEFAULT_LANDING_MS),
    };
  }

  /** Makes one actuator call, under a deadline. */
  call<R>(credentialsSecret: string | undefined, work: (call: Call) => Promise<R>): Promise<R> {
    const { name, namespace } = this.pass.object.metadata;
    const warn = (message: string): void =>
      void this.doubts.push({ type: 'doubt', message: shorten(message) });
    const call = {
      object: { name, namespace },
      credentialsSecret,
      secrets: this.secrets,
      log: this.log,
      warn,
    };
    return withDeadline(
      this.services.clock,
      CALL_DEADLINE_MS,
      (signal) => work({ ...call, signal }),
      this.pass.signal,
      this.services.leadership.lapse,
    );
  }

  /** Makes one actuator call about the resource at `site`. */
  callAt<R>(site: Site, work: (target: Target<unknown>) => Promise<R>): Promise<R> {
    const { owner, id, attempt, dependents = [] } = this.record;
    const known = {
      location: site.location,
      id,
      marks: { owner, cluster: site.cluster },
      attempt: attempt?.token,
      attached: dependents.filter(({ state }) => state === 'attached').map(({ data }) => data),
    };
    return this.call(site.secret, (call) => work({ ...call, ...known }));
  }

  /** The error as a failure that is safe to store and show. */
  failureFrom(error: unknown): Failure {
    return this.secrets.sanitised(toFailure(error));
  }

  /** Stores the finalizer and this record at once. False means that the object has changed. */
  async storeNow(record: ResourceRecord): Promise<boolean> {
    const isStored = await this.scope.storeNow((draft) => {
      this.hold(draft);
      this.annotate(draft, record);
    });
    if (isStored) this.record = record;
    return isStored;
  }

  hold({ metadata }: T): void {
    const { finalizers = [], deletionTimestamp } = metadata;
    if (deletionTimestamp !== undefined || finalizers.includes(this.kind.finalizer)) return;
    metadata.finalizers = [...finalizers, this.kind.finalizer];
  }

  annotate({ metadata }: T, record: ResourceRecord): void {
    metadata.annotations = { ...metadata.annotations, [RECORD_ANNOTATION]: writeRecord(record) };
  }

  #specDigest(): string | undefined {
    const { spec } = this.subject;
    return spec && digest(JSON.stringify(spec)).slice(0, DIGEST_LENGTH);
  }
}

export function readerId(kind: string, key: string): string {
  return `${kind}/${key}`;
}
