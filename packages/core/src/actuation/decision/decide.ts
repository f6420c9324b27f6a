// The decision table. In each function the first matching row wins.
import { leftATrace, liveDependents } from '../record/record.js';
import { ADOPT_ANNOTATION } from './annotations.js';
import { CREATE_IN_FLIGHT, fail, LOST, NOT_VISIBLE, waitForOperation } from './common-steps.js';
import { waitForOurs, whenGone, whenUnwanted } from './decide-deleting.js';
import { clearDependents } from './decide-dependents.js';
import { whenAbsent, whenPresent } from './decide-live.js';
import {
  canGiveUp,
  hasFailed,
  isImpostor,
  isStranger,
  mayBeFlicker,
  mayHideOurs,
  mayLand,
  type Blind,
  type Facts,
  type Seen,
  type Situation,
} from './facts.js';
import { WAIT_FOR, type Step } from './steps.js';

/** The rows that need no observation. */
export function decideUnseen(facts: Situation): Step | undefined {
  if (facts.paused) return { type: 'paused' };
  if (facts.deletingSince === undefined) {
    return hasFailed(facts) && liveDependents(facts.record).length === 0
      ? { type: 'failed' }
      : undefined;
  }
  if (!facts.held) return { type: 'released' };
  if (facts.policy === 'observe' || facts.policy === 'orphan-on-delete') {
    return { type: 'release', leaving: `the policy is ${facts.policy}` };
  }
  return undefined;
}

/** Picks one step from the facts. It is pure. */
export function decide(facts: Facts): Step {
  const unseen = decideUnseen(facts);
  if (unseen) return unseen;
  if (facts.deletingSince === undefined && hasFailed(facts)) return whenFailed(facts);
  // What is to stay keeps its dependents, even if the resource itself is not there.
  if (facts.sparedBecause && !facts.record.operation && liveDependents(facts.record).length > 0) {
    return { type: 'release', leaving: facts.sparedBecause };
  }
  return whenObserved(facts);
}

function whenObserved(facts: Facts): Step {
  const { sight, deletingSince } = facts;
  switch (sight.phase) {
    case 'pending':
      return { type: 'looking' };
    case 'blind':
      return whenBlind(facts, sight);
    case 'absent':
      return deletingSince === undefined ? whenAbsent(facts, sight) : whenGone(facts, sight);
    default:
      if (isImpostor(facts, sight)) {
        return mayBeFlicker(facts, sight) ? NOT_VISIBLE : fail('lost', sight.cause ?? LOST);
      }
      if (sight.claim === 'foreign') return whenForeign(facts, sight);
      return deletingSince === undefined
        ? whenPresent(facts, sight)
        : whenUnwanted(facts, sight, deletingSince);
  }
}

/** What was set up for a resource that is not there is taken down, since it may cost money. */
function whenFailed(facts: Facts): Step {
  const { sight, record } = facts;
  if (sight.phase === 'pending') return { type: 'looking' };
  if (sight.phase === 'blind') return whenBlind(facts, sight);
  if (sight.phase !== 'absent') return clearBehindStranger(facts, sight) ?? { type: 'failed' };
  if (record.operation) return waitForOperation(record.operation);
  return mayLand(facts)
    ? CREATE_IN_FLIGHT
    : (clearDependents(facts, ['after', 'before']) ?? { type: 'failed' });
}

function whenBlind(facts: Facts, { failure, asked }: Blind): Step {
  const nothingExists = !leftATrace(facts.record) && !facts.unexplainedTrace;
  if (nothingExists && facts.deletingSince !== undefined) return { type: 'release' };
  if (facts.sparedBecause) return { type: 'release', leaving: facts.sparedBecause };
  // Such as a zone that does not exist.
  if (nothingExists && asked && failure.reason === 'invalid' && canGiveUp(facts)) {
    return fail('invalid', failure);
  }
  return { type: 'trouble', during: 'observe', failure };
}

function whenForeign(facts: Facts, sight: Seen<unknown>): Step {
  const { id } = sight;
  if (facts.deletingSince !== undefined) {
    // Where names are not unique, ours may be right behind it.
    const wait = id === facts.record.id ? undefined : waitForOurs(facts, sight);
    return (
      wait ?? clearBehindStranger(facts, sight) ?? { type: 'release', leaving: 'it is not ours' }
    );
  }
  if ((facts.adopts || sight.adoptable) && mayHideOurs(facts, sight)) return WAIT_FOR.create;
  const message = `A resource of this name (id ${id}) exists, and is not marked as this object's. To take it over, add the annotation ${ADOPT_ANNOTATION}`;
  return clearBehindStranger(facts, sight) ?? { type: 'stuck', reason: 'NotOwned', message };
}

/**
 * Releases what was made for a create that a stranger has got ahead of. Memberships stay, since one
 * that goes by name is now the stranger's. A resource that another object has adopted takes all its
 * dependents along.
 */
function clearBehindStranger(facts: Facts, sight: Seen<unknown>): Step | undefined {
  const step = isStranger(facts, sight) ? clearDependents(facts, ['before']) : undefined;
  return step && (waitForOurs(facts, sight) ?? step);
}
