// The words in which any kind's outcome reaches people.
import type { Notice } from '../runtime/events.js';
import {
  API_ERROR,
  describeFailure,
  INTERNAL_ERROR,
  isWait,
  type Failure,
} from './contract/failure.js';
import type { Verb } from './contract/target.js';
import type { News, Outcome } from './kind.js';

/** Whether the resource matches its object, and if not, why not. */
export type Summary =
  | { readonly settled: true }
  | {
      readonly settled: false;
      readonly severity: 'Info' | 'Warning' | 'Error';
      readonly reason: string;
      readonly message: string;
    };

const TITLES: Readonly<Record<Verb | 'observe', string>> = {
  create: 'Create',
  update: 'Update',
  delete: 'Delete',
  observe: 'Observe',
};

/** Absent when the pass learned nothing, and the last summary still stands. */
export function summarize({ standing, record }: Outcome<unknown, unknown>): Summary | undefined {
  switch (standing.type) {
    case 'looking':
    case 'released':
      return undefined;
    case 'settled':
      return { settled: true };
    case 'paused':
      return {
        settled: false,
        severity: 'Info',
        reason: 'Paused',
        message: 'Reconciliation is paused',
      };
    case 'wait':
    case 'stuck': {
      const severity = standing.type === 'wait' ? 'Info' : 'Warning';
      return { settled: false, severity, reason: standing.reason, message: standing.message };
    }
    case 'trouble':
      return summarizeFailure(standing.failure, standing.during);
    case 'failed':
      return (
        record.verdict && {
          settled: false,
          severity: 'Error',
          reason: 'FailedForGood',
          message: describeFailure(record.verdict.failure),
        }
      );
  }
}

function summarizeFailure(failure: Failure, during: Verb | 'observe'): Summary {
  const message = describeFailure(failure);
  if (!isWait(failure)) {
    return { settled: false, severity: 'Warning', reason: failedReason(failure, during), message };
  }
  const reason = failure.reason === 'throttled' ? 'Throttled' : 'Conflict';
  return { settled: false, severity: 'Info', reason, message };
}

function failedReason(failure: Failure, during: Verb | 'observe'): string {
  if (failure.code === INTERNAL_ERROR) return 'InternalError';
  if (failure.code === API_ERROR) return 'FailedWrite';
  return during === 'observe' && failure.reason === 'invalid'
    ? 'FailedValidate'
    : `Failed${TITLES[during]}`;
}

export function noticeOf(news: News): Notice {
  switch (news.type) {
    case 'accepted':
      return { type: 'Normal', reason: TITLES[news.verb], message: news.message };
    case 'doubt':
      return { type: 'Warning', reason: 'Doubtful', message: news.message };
    case 'lost':
      return { type: 'Warning', reason: 'ResourceMissing', message: news.message };
    case 'left':
      return { type: 'Normal', reason: 'ResourceLeft', message: news.message };
    case 'failure':
      return {
        type: 'Warning',
        reason: failedReason(news.failure, news.during),
        message: describeFailure(news.failure),
      };
    case 'gaveUp':
      return { type: 'Warning', reason: 'FailedForGood', message: describeFailure(news.failure) };
  }
}
