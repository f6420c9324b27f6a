import { causesOf, isNoAnswer, propertyOf } from '../base/errors.js';
import { refusedWith } from '../kube/api.js';

/**
 * Why a pass rejected.
 * - `refusal`: the API server said no, as admission, validation, RBAC and a failing webhook make it do.
 * - `transient`: a lost race, an outage, a deadline or a `CloudError`. A retry is all that it needs.
 * - `bug`: anything else.
 */
export type Rejection = 'refusal' | 'transient' | 'bug';

const TRANSIENT_STATUSES = [404, 408, 409, 410, 429, 502, 503, 504];

export function classify(error: unknown): Rejection {
  for (const cause of causesOf(error)) {
    const name = propertyOf(cause, 'name');
    if (name === 'KubeError') {
      return refusedWith(cause, ...TRANSIENT_STATUSES) ? 'transient' : 'refusal';
    }
    if (name === 'CloudError') return 'transient';
  }
  return isNoAnswer(error) ? 'transient' : 'bug';
}
