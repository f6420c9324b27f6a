import type { Trial } from '../trial/trial.js';

/** The rules of the suite. */
export type RuleName =
  | 'repeated-create'
  | 'lost-reply'
  | 'crash-after-each-step'
  | 'late-visibility'
  | 'delete-during-create'
  | 'double-delete'
  | 'asynchronous-failure'
  | 'unknown-state'
  | 'strangers-resource'
  | 'empty-diff-after-apply'
  | 'failure-classes'
  | 'abort'
  | 'unreadable-reply'
  | 'endless-list'
  | 'other-account'
  | 'quoted-credentials'
  | 'lost-record'
  | 'second-cluster';

export interface Rule {
  /** Each runs in a new cloud, and is asked for only when the one before has passed. */
  scenarios(): Iterable<Scenario>;
}

export interface Scenario {
  /** Completes "When …". */
  readonly when: string;
  readonly run: (trial: Trial) => Promise<void>;
}
