// The order of one pass: look, decide, pass the gate, make at most one move.
import { moment } from '../../base/clock.js';
import { CloudError } from '../contract/failure.js';
import { decideUnseen } from '../decision/decide.js';
import { gate } from '../decision/gate.js';
import {
  isMove,
  REHEARSED,
  type Move,
  type Standing,
  type Step,
  type Wait,
} from '../decision/steps.js';
import { entryOf, isRecorded, leftATrace, type Verdict } from '../record/record.js';
import { decideOn, isShared, look } from './assess.js';
import { publishConnection } from './connection.js';
import type { Context } from './context.js';
import { create, mark, oncePrepared, pinnedTo, remove, sendAttempt, update } from './mutations.js';
import { locate, type Reach } from './survey.js';
import { tend } from './tend.js';

export async function actuate(context: Context): Promise<Standing> {
  const step = decideUnseen(context.situation) ?? (await lookAndAct(context));
  if (step.type === 'fail') return failForGood(context, step.verdict);
  if (!isMove(step)) return step;
  if (step.type !== 'release') throw new Error(`Cannot ${step.type} a resource that was not seen`);

  const blocked = checkGate(context, step);
  if (blocked) return blocked;
  if (step.leaving) {
    await keepOnPurpose(context);
    context.news.push({
      type: 'left',
      message: `The resource stays in the cloud: ${step.leaving}`,
    });
  }
  return { type: 'released' };
}

async function keepOnPurpose({ record, pass, sight, services, news }: Context): Promise<void> {
  const isForeign = sight && 'claim' in sight && sight.claim === 'foreign';
  if (
    isForeign ||
    !leftATrace(record) ||
    (await services.keepsakes.note(pass.object, record, pass.signal))
  ) {
    return;
  }
  news.push({
    type: 'doubt',
    message:
      'No note could be kept that the resource stays on purpose, so it will look like an orphan',
  });
}

function failForGood(context: Context, verdict: Verdict): Standing {
  const { record, news } = context;
  const { cause, failure } = verdict;
  if (!record.existed && !isRecorded(record, failure)) {
    news.push({ type: 'failure', during: 'create', failure });
  } else if (cause !== 'invalid') {
    // An invalid create has just been announced as such.
    news.push({ type: 'gaveUp', failure });
  }
  context.record = { ...record, verdict };
  if (record.dependents) context.pass.wake();
  return { type: 'failed' };
}

async function lookAndAct(context: Context): Promise<Step> {
  let reach: Reach;
  try {
    reach = await findReach(context);
  } catch (error) {
    return decideOn(context, { phase: 'blind', failure: context.failureFrom(error), asked: false });
  }
  const result = await context.services.families.exclusively(reach.family, async () => {
    const step = await look(context, reach);
    if (!isMove(step) || step.type === 'release') return step;

    return (
      checkGate(context, step) ??
      (context.services.isRehearsal
        ? rehearse(context, reach, step)
        : (lookAgainFirst(context, reach, step) ?? perform(context, reach, step)))
    );
  });
  return (await publishConnection(context, reach, result)) ?? result;
}

/** The recorded site while anything may be there, and only otherwise the spec's. */
async function findReach(context: Context): Promise<Reach> {
  const { assignment, spec, failure } = context.subject;
  let { site } = context.record;
  if (assignment && spec && !(site && leftATrace(context.record))) {
    site = await locate(context, assignment.provider, assignment.actuator, spec);
  }
  if (!site || !assignment) throw failure ? new CloudError(failure) : new Error('There is no spec');
  const { actuator } = assignment;
  return { actuator, site, family: actuator.family?.(site.location) };
}

function checkGate(context: Context, move: Move): Wait | undefined {
  const { kind, pass, wishes, sight, subject, services } = context;
  context.move = move;
  return gate(move, {
    policy: wishes.policy,
    relatives: (sight && 'relatives' in sight ? sight.relatives : undefined) ?? [],
    objection: kind.gate?.(pass.object, move, { spec: subject.spec, sight }),
    isLeader: services.leadership.isHeld(),
  });
}

/**
 * A write to something that exists needs an answer that was asked for after the need arose. A
 * shared one may be older, so the write waits for the next.
 */
function lookAgainFirst(
  { memory, sight, pass, record }: Context,
  reach: Reach,
  move: Move,
): Standing | undefined {
  const standsAlone =
    (sight?.phase === 'absent' || move.type === 'resend') && reach.family === undefined;
  const isRecheck =
    move.type === 'attach' && entryOf(record, move.dependent.key)?.state === 'attached';
  if (standsAlone || isRecheck || memory.isLookingAgain || !isShared(sight)) return undefined;
  memory.since = moment();
  memory.isLookingAgain = true;
  pass.wake();
  return { type: 'looking' };
}

/** Goes as far as reads do. */
function rehearse(context: Context, reach: Reach, move: Move): Promise<Step> | Step {
  const { spec } = context.subject;
  return spec && move.type === 'create'
    ? oncePrepared(context, reach, spec, () => Promise.resolve(REHEARSED))
    : REHEARSED;
}

function perform(context: Context, reach: Reach, move: Move): Promise<Step> | Step {
  const { record } = context;
  const { spec } = context.subject;
  if ('dependent' in move) {
    const act = (): Promise<Step> => tend(context, reach, move.type, move.dependent);
    // What a create needs may cost money, so none is made for a create that cannot be sent.
    return spec && move.type === 'attach' && move.dependent.stage === 'before'
      ? oncePrepared(context, reach, spec, async () => {
          context.record = await pinnedTo(context, reach, spec);
          return act();
        })
      : act();
  }
  if (spec && move.type === 'create') return create(context, reach, spec);
  if (spec && move.type === 'resend') return sendAttempt(context, reach, spec, record);
  return changeResource(context, reach, move);
}

function changeResource(context: Context, reach: Reach, move: Move): Promise<Step> | Step {
  const { sight } = context;
  const { spec } = context.subject;
  if (sight && 'claim' in sight) {
    if (move.type === 'mark') return mark(context, reach, sight);
    if (move.type === 'delete') return remove(context, reach, sight);
    if (spec && move.type === 'update') return update(context, reach, spec, sight, move.changes);
  }
  throw new Error(`The facts do not support the step ${move.type}`);
}
