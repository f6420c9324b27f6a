// What a trial can wait for, and what an outcome says of the cloud.
import type { Failure, Outcome } from '@cloud-actuator/core';

export type AnyOutcome = Outcome<unknown, unknown>;

export interface Goal {
  /** Completes "The object did not …". */
  readonly wanted: string;
  readonly isMet: (outcome: AnyOutcome) => boolean;
}

export const READY: Goal = {
  wanted: 'get a ready resource',
  isMet: ({ sight, record }) =>
    sight?.phase === 'ready' && sight.claim === 'ours' && record.existed === true,
};

export const SETTLED: Goal = {
  wanted: 'settle',
  isMet: ({ standing }) => standing.type === 'settled',
};

export const FAILURE: Goal = {
  wanted: 'report a failure',
  isMet: (outcome) => failureIn(outcome) !== undefined,
};

export const MISSING: Goal = {
  wanted: 'miss its resource',
  isMet: ({ sight }) => sight?.phase === 'absent',
};

/** Nothing more happens until a person acts. */
export const HALTED: Goal = {
  wanted: 'say why it has stopped',
  isMet: ({ standing }) => standing.type === 'failed' || standing.type === 'stuck',
};

export function either(...goals: readonly Goal[]): Goal {
  return {
    wanted: goals.map(({ wanted }) => wanted).join(', or '),
    isMet: (outcome) => goals.some(({ isMet }) => isMet(outcome)),
  };
}

export function failureIn({ standing, record }: AnyOutcome): Failure | undefined {
  return standing.type === 'trouble' ? standing.failure : record.verdict?.failure;
}

/** The cloud has work in hand for this resource. */
export function isUnderWay({ standing, record, sight }: AnyOutcome): boolean {
  const isPresent = sight !== undefined && 'claim' in sight;
  return (
    standing.type === 'wait' &&
    standing.on === 'cloud' &&
    (isPresent || record.operation !== undefined || record.attempt?.state === 'accepted')
  );
}
