import { keyOf, type KubeObject } from '../kube/objects.js';
import type { Action, Pass, Reconciler } from '../runtime/controller.js';
import type { ResourceSpec } from './contract/actuator.js';
import { describeFailure, isWait } from './contract/failure.js';
import type { Standing } from './decision/steps.js';
import type { Kind, News, Outcome } from './kind.js';
import { measure } from './measuring.js';
import { actuate } from './pass/actuate.js';
import { isShared } from './pass/assess.js';
import { Context, readerId, type ActuationServices } from './pass/context.js';
import { Memory } from './pass/memory.js';
import { isUnfinished, readSubject, type Subject } from './pass/subject.js';
import { isRecorded } from './record/record.js';
import { noticeOf } from './reporting.js';

/** No cloud shows the effect of a call sooner. */
const AFTER_MUTATION_MS = 1000;
const WHILE_WAITING_MS = 5000;
/** For a resource that no shared read is watching. */
const WHILE_IDLE_MS = 60_000;

/** The one reconciler for every kind that owns a cloud resource. */
export class ResourceReconciler implements Reconciler<KubeObject> {
  readonly #kind: Kind;
  readonly #services: ActuationServices;
  readonly #memories = new Map<string, Memory>();

  constructor(kind: Kind, services: ActuationServices) {
    this.#kind = kind;
    this.#services = services;
  }

  async reconcile(pass: Pass<KubeObject>): Promise<Action> {
    const memory =
      this.#memories.get(pass.key) ??
      new Memory({ isUnfinished: this.isUnfinished(pass.object), isAsAtStart: pass.isAsAtStart });
    this.#memories.set(pass.key, memory);
    const context = new Context(this.#kind, pass, memory, this.#services);
    memory.lane = laneOf(pass.object, context.subject);
    const standing = await actuate(context).catch((error: unknown): Standing => {
      return { type: 'trouble', during: 'observe', failure: context.failureFrom(error) };
    });
    const outcome = conclude(context, standing);
    context.log.debug('Pass ended', { standing: standing.type });
    try {
      const unserved = unservedGeneration(context, standing);
      if (unserved === undefined || unserved !== memory.unservedGeneration) {
        collectEdits(context, outcome);
      }
      await context.scope.close();
      memory.unservedGeneration = unserved;
    } finally {
      context.secrets.close();
      memory.endPass();
      // Even if the writes failed: an error told twice is better than one lost.
      measure(context, outcome);
      await announce(context, outcome);
    }
    return nextAction(context, outcome);
  }

  laneOf(object: KubeObject): string {
    const known = this.#memories.get(keyOf(object.metadata))?.lane;
    return known ?? laneOf(object, readSubject(this.#kind, object));
  }

  isUnfinished(object: KubeObject): boolean {
    return isUnfinished(object, readSubject(this.#kind, object).record);
  }

  forget(key: string): void {
    this.#memories.get(key)?.discard();
    this.#memories.delete(key);
    this.#services.secrets.keepOnly(readerId(this.#kind.type.kind, key), new Set());
    this.#kind.forget?.(key);
  }
}

/** One for each provider and Secret, which stand for an account. */
function laneOf(
  { metadata }: KubeObject,
  { record, spec, assignment }: Subject<ResourceSpec, unknown>,
): string {
  const secret = record.site?.secret ?? spec?.credentialsSecret;
  return [assignment?.provider, metadata.namespace, secret].join('/');
}

function conclude(context: Context, standing: Standing): Outcome<ResourceSpec, unknown> {
  const { memory, record, sight, subject } = context;
  const news = freshNews(context, standing);
  if (standing.type !== 'looking') {
    memory.hasConcluded = true;
    memory.isLookingAgain = false;
    memory.isEager = standing.type === 'wait' && standing.on === 'cloud';
  }
  const { now } = context.circumstances;
  return {
    now,
    generation: context.pass.object.metadata.generation,
    standing,
    record,
    news,
    changes: context.changes,
    move: context.move,
    sight,
    spec: subject.spec,
    provider: subject.assignment?.provider,
  };
}

/** Every failed call is news. A failure that merely persists is news once, and a wait never. */
function freshNews({ memory, news, record }: Context, standing: Standing): News[] {
  const fresh = [...news];
  if (standing.type === 'trouble' && !isRecorded(record, standing.failure)) {
    const complaint = describeFailure(standing.failure);
    if (complaint !== memory.lastComplaint) {
      fresh.push({ type: 'failure', during: standing.during, failure: standing.failure });
    }
    memory.lastComplaint = complaint;
  } else if (standing.type !== 'looking') {
    memory.lastComplaint = undefined;
  }
  return fresh.filter((item) => item.type !== 'failure' || !isWait(item.failure));
}

/**
 * That no provider is on is said once for each generation. Another manager may have the provider,
 * and the two would overwrite each other without end.
 */
function unservedGeneration({ subject, pass }: Context, standing: Standing): number | undefined {
  const isUnserved = subject.failure?.code === 'NoProvider' && standing.type === 'trouble';
  return isUnserved ? pass.object.metadata.generation : undefined;
}

function collectEdits(context: Context, outcome: Outcome<ResourceSpec, unknown>): void {
  const { kind, scope, subject, services } = context;
  const { standing, record } = outcome;
  // The object now belongs to the next leader.
  if (!services.leadership.isHeld()) return;
  const isWorthKeeping = record.site !== undefined || record.verdict !== undefined;
  const hasLearned =
    standing.type !== 'paused' && (standing.type !== 'looking' || record !== subject.record);
  scope.edit((draft) => {
    if (standing.type === 'released') {
      draft.metadata.finalizers = draft.metadata.finalizers?.filter(
        (name) => name !== kind.finalizer,
      );
    } else if (hasLearned) {
      context.hold(draft);
    }
    if (hasLearned && isWorthKeeping && subject.isRecordSound) context.annotate(draft, record);
    kind.present(draft, outcome);
  });
}

async function announce(
  { kind, pass, log, services }: Context,
  outcome: Outcome<ResourceSpec, unknown>,
): Promise<void> {
  kind.afterPass?.(pass.object, outcome);
  services.onOutcome?.(pass.object, outcome);
  const notices = [...(kind.notices?.(pass.object, outcome) ?? []), ...outcome.news.map(noticeOf)];
  for (const notice of notices) await services.events.record(pass.object, notice, log);
}

function nextAction(
  { news }: Context,
  { standing, sight, now }: Outcome<ResourceSpec, unknown>,
): Action {
  switch (standing.type) {
    case 'trouble':
      return standing.retryAt === undefined
        ? { type: 'retry', atLeastMs: standing.failure.retryAfterMs }
        : { type: 'requeue', afterMs: standing.retryAt - now };
    case 'looking':
      // It is woken sooner. This only guards against a provider that never does so.
      return { type: 'requeue', afterMs: WHILE_IDLE_MS };
    case 'paused':
    case 'failed':
    case 'released':
      return { type: 'done' };
    default:
      if (standing.type === 'wait' && standing.on === 'cloud') {
        if (standing.until !== undefined) return { type: 'requeue', afterMs: standing.until - now };
        const hasMutated = news.some(({ type }) => type === 'accepted');
        return { type: 'requeue', afterMs: hasMutated ? AFTER_MUTATION_MS : WHILE_WAITING_MS };
      }
      return isShared(sight) ? { type: 'done' } : { type: 'requeue', afterMs: WHILE_IDLE_MS };
  }
}
