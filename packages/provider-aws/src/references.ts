// What the lookups of a spec's references share.
import type { Filter } from '@aws-sdk/client-ec2';
import { refusal, type Call } from '@cloud-actuator/core';
import type { Reference } from './schema.js';

export type Caller = Pick<Call, 'signal' | 'warn'>;

/** Short, since a launch with the id of something that has been replaced fails for good. */
export const KEPT_MS = 2 * 60_000;

export function toFilters({ filters }: Pick<Reference, 'filters'>): Filter[] {
  return filters.map(({ name, values }) => ({ Name: name, Values: values }));
}

export function sortedBy<T>(items: readonly T[], key: (item: T) => string): T[] {
  return items.toSorted((a, b) => (key(a) < key(b) ? -1 : 1));
}

/** Not `invalid`: what is missing may be on its way, and the Machine then goes on. */
export function required<T>(
  matches: T[],
  field: string,
  { id, filters }: Reference,
  advice = '',
): T[] {
  if (matches.length > 0) return matches;
  const sought = id ?? filters.map(({ name, values }) => `${name}=${values.join(',')}`).join(' ');
  throw refusal('unavailable', 'NoMatch', `${field}: nothing matches ${sought}${advice}`);
}
