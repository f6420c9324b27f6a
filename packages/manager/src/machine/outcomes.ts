// What a pass's outcome means to a command that must end.
import { leftATrace, summarize, type Outcome } from '@cloud-actuator/core';
import type { Instance } from '@cloud-actuator/machine-api';

export type AnyOutcome = Outcome<unknown, unknown>;

export interface Found {
  readonly state: string;
  readonly providerID: string;
  readonly addresses: Instance['addresses'];
}

/** Throws unless the cloud answered, and with no stranger's instance. */
export function checkLook(outcome: AnyOutcome | undefined): AnyOutcome {
  const { sight } = outcome ?? {};
  if (!outcome || !sight || sight.phase === 'pending') {
    throw new Error((outcome && messageIn(outcome)) ?? 'The cloud did not answer in time');
  }
  if (sight.phase === 'blind' || ('claim' in sight && sight.claim === 'foreign')) {
    throw new Error(messageIn(outcome));
  }
  return outcome;
}

/** Throws unless the run reached its goal. */
export function concluded(outcome: AnyOutcome | undefined): AnyOutcome {
  if (!outcome) throw stopped('');
  const left = outcome.news.find((item) => item.type === 'left');
  if (left && 'message' in left) throw new Error(left.message);
  if (['settled', 'released'].includes(outcome.standing.type)) return outcome;
  const message = messageIn(outcome) ?? '';
  throw isFinal(outcome) ? new Error(message) : stopped(` (${message})`);
}

function stopped(detail: string): Error {
  return new Error(
    `Stopped before the end${detail}. An instance may exist: run "machine create" or "machine delete" on this host to finish`,
  );
}

/** Nobody is here to mend a spec or a Secret while it waits. But what was set up for an instance that is not there is taken down first. */
export function isFinal({ standing, record, sight }: AnyOutcome): boolean {
  const isMissing = !record.existed || (standing.type === 'failed' && sight?.phase === 'absent');
  const hasPrerequisites = record.dependents?.some(
    ({ stage, state }) => stage === 'before' && state !== 'detached',
  );
  if (standing.type === 'wait' || (isMissing && hasPrerequisites)) {
    return standing.type === 'released';
  }
  return standing.type !== 'trouble' || ['denied', 'invalid'].includes(standing.failure.reason);
}

/** Whether nothing that the record tells of exists any more, or can still appear. */
export function isSpent(outcome: AnyOutcome): boolean {
  const { standing, record } = outcome;
  if (standing.type === 'released') return true;
  return isFinal(outcome) && (record.verdict?.cause === 'lost' || !leftATrace(record));
}

export function messageIn(outcome: AnyOutcome): string | undefined {
  const summary = summarize(outcome);
  return summary && !summary.settled ? summary.message : undefined;
}

export function instanceOf({ sight }: AnyOutcome): Found | undefined {
  if (!sight || !('claim' in sight)) return undefined;
  const { providerId, addresses } = sight.state as Instance;
  return { state: sight.providerState, providerID: providerId, addresses };
}
