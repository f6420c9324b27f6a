import { digest } from '../../base/random.js';
import type { KubeObject } from '../../kube/objects.js';
import type { Present } from '../contract/observation.js';
import type { Marks } from '../contract/target.js';
import type { Identity } from './record.js';

/** `adoptable` is as good as ours, but still has to be marked. */
export type Claim = 'ours' | 'adoptable' | 'foreign';

export interface Claimant {
  readonly marks: Marks;
  /** The id in the object's own record. */
  readonly recordedId: string | undefined;
  /** Whether the object has the adopt annotation. */
  readonly adopts: boolean;
}

/** Whom an object's record and marks name. */
export function identify({ kind, metadata }: KubeObject): Identity {
  return { owner: digest(kind, metadata.namespace ?? '', metadata.name), uid: metadata.uid ?? '' };
}

/** A matching name is not ownership. */
export function claimOn(
  resource: Present<unknown>,
  { marks, recordedId, adopts }: Claimant,
): Claim {
  if (resource.marks.owner === marks.owner && resource.marks.cluster === marks.cluster) {
    return 'ours';
  }
  const wasOurs = resource.id === recordedId;
  const isAnothers =
    resource.marks.owner !== undefined &&
    (resource.marks.owner !== marks.owner || resource.marks.cluster !== undefined);
  // What another object has taken from us is not taken back, or the two would never stop.
  if (isAnothers) return adopts && !wasOurs ? 'adoptable' : 'foreign';
  return (wasOurs && !resource.isIdReusable) || adopts || resource.adoptable
    ? 'adoptable'
    : 'foreign';
}
