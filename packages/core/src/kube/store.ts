import { isDeepStrictEqual } from 'node:util';
import { isNewer, keyOf, type KubeObject } from './objects.js';

export interface Change<T> {
  readonly key: string;
  /** Absent for a new object. */
  readonly before?: T;
  /** Absent for a deleted one. */
  readonly after?: T;
  /** The object went back in time, as after a restore of etcd. Its version may have been seen before. */
  readonly isRollback?: boolean;
}

/** Whether `later`, though read after `earlier`, is an older version of it or the same version with other content. */
export function isRolledBack(earlier: KubeObject, later: KubeObject): boolean {
  const { uid, deletionTimestamp, finalizers = [] } = later.metadata;
  // The write that removes the last finalizer is answered with new content under the old version.
  if (deletionTimestamp !== undefined && finalizers.length === 0) return false;
  return (
    earlier.metadata.uid === uid && !isNewer(later, earlier) && !isDeepStrictEqual(earlier, later)
  );
}

/** What the API server has reported, overlaid with our own writes until it reports those too. */
export class Store<T extends KubeObject> {
  readonly #reported = new Map<string, T>();
  readonly #written = new Map<string, T>();

  get(key: string): T | undefined {
    return this.#written.get(key) ?? this.#reported.get(key);
  }

  keys(): string[] {
    return [...this.#reported.keys()];
  }

  /** Our own writes that the API server has not reported yet. */
  unconfirmed(): Set<T> {
    return new Set(this.#written.values());
  }

  /** Takes the result of a write, so that no later read returns the version before it. */
  remember(object: T): void {
    const key = keyOf(object.metadata);
    const known = this.get(key);
    // An unknown uid means that the deletion overtook the reply.
    if (known && known.metadata.uid === object.metadata.uid && isNewer(object, known)) {
      this.#written.set(key, object);
    }
  }

  /** Returns the change, unless this version was reported before. */
  put(after: T): Change<T> | undefined {
    const key = keyOf(after.metadata);
    const before = this.#reported.get(key);
    const written = this.#written.get(key);
    if (written && (written.metadata.uid !== after.metadata.uid || !isNewer(written, after))) {
      this.#written.delete(key);
    }
    this.#reported.set(key, after);
    const isRepeat =
      before?.metadata.uid === after.metadata.uid &&
      before?.metadata.resourceVersion === after.metadata.resourceVersion;
    return isRepeat ? undefined : { key, before, after };
  }

  remove(key: string): Change<T> | undefined {
    const before = this.#reported.get(key);
    this.#reported.delete(key);
    this.#written.delete(key);
    return before && { key, before };
  }

  /** Takes an object in place of whatever is known of it, whichever has the higher version. */
  rollBack(after: T): Change<T> {
    const key = keyOf(after.metadata);
    const before = this.#reported.get(key);
    this.#written.delete(key);
    this.#reported.set(key, after);
    return { key, before, after, isRollback: true };
  }

  /**
   * Takes a complete list, and returns all that differs, deletions included. The list overrules
   * `earlierWrites`, which were made before it was asked for.
   */
  replace(objects: readonly T[], earlierWrites: ReadonlySet<T>): Change<T>[] {
    const listed = new Set(objects.map((object) => keyOf(object.metadata)));
    const removals = this.keys()
      .filter((key) => !listed.has(key))
      .map((key) => this.remove(key));
    const puts = objects.map((object) => {
      const key = keyOf(object.metadata);
      const written = this.#written.get(key);
      const known = written && earlierWrites.has(written) ? written : this.#reported.get(key);
      return known && isRolledBack(known, object) ? this.rollBack(object) : this.put(object);
    });
    return [...removals, ...puts].filter((change) => change !== undefined);
  }
}
