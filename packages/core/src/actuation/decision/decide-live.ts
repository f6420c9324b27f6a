// The decision table's rows for an object that is not being deleted.
import { canEndACreate } from '../contract/failure.js';
import type { Absent } from '../contract/observation.js';
import { describeChanges } from '../record/changes.js';
import {
  fail,
  LOST,
  NEVER_APPEARED,
  NOT_VISIBLE,
  waitForOperation,
  waitWhileBusy,
} from './common-steps.js';
import { alignDependents } from './decide-dependents.js';
import {
  canGiveUp,
  createDeadline,
  failureOf,
  mayBeFlicker,
  mayBeRemnant,
  mayLand,
  mayLandUnrecorded,
  type Facts,
  type Seen,
} from './facts.js';
import { backingOff, futile, givingUp } from './retries.js';
import { isMove, WAIT_FOR, type Step } from './steps.js';

/** Live, and absent. */
export function whenAbsent(facts: Facts, sight: Absent): Step {
  const { record } = facts;
  if (record.operation) return waitForOperation(record.operation);
  if (sight.arriving || mayLandUnrecorded(facts)) return WAIT_FOR.create;
  if (mayBeFlicker(facts, sight)) return NOT_VISIBLE;
  if (record.existed && facts.lifecycle.whenLost === 'fail') {
    return fail('lost', sight.cause ?? LOST);
  }
  if (record.attempt?.state === 'accepted') {
    return whenOverdue(facts) ?? WAIT_FOR.create;
  }
  return (
    givingUp(facts) ??
    backingOff(facts, 'create') ??
    sendIfPossible(facts, record.attempt?.state === 'open' ? 'resend' : 'create')
  );
}

/** An accepted create that shows nothing. */
function whenOverdue(facts: Facts): Step | undefined {
  if (canGiveUp(facts)) {
    return facts.now < createDeadline(facts) ? undefined : fail('timeout', NEVER_APPEARED);
  }
  // It was lost before it was ever seen. A resend would only be answered with the same receipt.
  return mayLand(facts)
    ? undefined
    : (backingOff(facts, 'create') ?? sendIfPossible(facts, 'create'));
}

/** Live, present and ours to manage. */
export function whenPresent(facts: Facts, sight: Seen<unknown>): Step {
  const { record, specFailure } = facts;
  if (record.operation) return waitForOperation(record.operation);
  if (mayBeRemnant(facts, sight)) return whenRemnant(facts);
  if (sight.phase === 'busy' || sight.phase === 'deleting') {
    return record.attempt && sight.phase === 'busy' ? WAIT_FOR.create : waitWhileBusy(sight);
  }
  if (sight.claim === 'adoptable') return backingOff(facts, 'update') ?? { type: 'mark' };
  if (sight.phase === 'failed' && canGiveUp(facts)) {
    return fail('failed', failureOf(sight));
  }
  return specFailure
    ? { type: 'trouble', during: 'update', failure: specFailure }
    : whenWritable(facts, sight);
}

function whenWritable(facts: Facts, sight: Seen<unknown>): Step {
  const changes = facts.changes.filter((change) => !change.needsReplacement);
  if (sight.phase === 'failed') {
    return (
      backingOff(facts, 'create') ?? backingOff(facts, 'update') ?? { type: 'update', changes }
    );
  }
  // None of these holds back another: what can be done goes before what has to wait.
  const update: Step | undefined =
    changes.length > 0
      ? (backingOff(facts, 'update') ?? futile(facts, changes) ?? { type: 'update', changes })
      : undefined;
  const steps = [update, alignDependents(facts, 'after', !sight.stopped)].filter(
    (step) => step !== undefined,
  );
  const next = steps.find(isMove) ?? steps[0];
  if (next) return next;
  if (sight.concern) return { type: 'trouble', during: 'observe', failure: sight.concern };
  if (facts.changes.length === 0) return { type: 'settled' };
  return {
    type: 'stuck',
    reason: 'ReplacementRequired',
    message: `Only a new resource can take the change to: ${describeChanges(facts.changes)}`,
  };
}

function whenRemnant(facts: Facts): Step {
  const { attempt, setback } = facts.record;
  if (attempt?.state === 'open') {
    return backingOff(facts, 'create') ?? sendIfPossible(facts, 'resend');
  }
  if (!setback) return WAIT_FOR.create;
  const isOver = facts.now >= createDeadline(facts) && canEndACreate(setback.failure);
  return (
    givingUp(facts) ??
    (isOver
      ? fail('timeout', setback.failure)
      : { type: 'trouble', during: 'create', failure: setback.failure })
  );
}

function sendIfPossible(facts: Facts, type: 'create' | 'resend'): Step {
  if (facts.specFailure) return { type: 'trouble', during: 'create', failure: facts.specFailure };
  return (type === 'create' ? alignDependents(facts, 'before', true) : undefined) ?? { type };
}
