import { isDeepStrictEqual } from 'node:util';
import type { Cancel, Clock } from '../base/clock.js';
import type { KubeObject } from '../kube/objects.js';
import type { WatchCache } from '../kube/watch-cache.js';

/** Calls `wake` with the key of each object that a change elsewhere concerns. See `watching`. */
export type Watch = (wake: (key: string) => void) => Cancel;

/** Wakes the keys that a related object maps to, before and after each change that matters. */
export function watching<Related extends KubeObject>(
  cache: WatchCache<Related>,
  keysFor: (related: Related) => readonly string[],
  whatMatters: (related: Related) => unknown = ({ metadata }) => metadata.resourceVersion,
): Watch {
  return (wake) =>
    cache.onChange(({ before, after, isRollback }) => {
      const isUpdate = before && after && !isRollback;
      if (isUpdate && isDeepStrictEqual(whatMatters(before), whatMatters(after))) return;
      const keys = [before, after].flatMap((related) => (related ? keysFor(related) : []));
      for (const key of new Set(keys)) wake(key);
    });
}

/**
 * The same watches, but a key that they have woken is not woken again for `gapMs`, and then once
 * for all that happened meanwhile. It is for an object whose pass reads many others.
 */
export function paced(
  clock: Clock,
  gapMs: (key: string) => number,
  watches: readonly Watch[],
): Watch {
  return (wake) => {
    const gaps = new Map<string, { readonly cancel: Cancel; isOwed: boolean }>();
    const request = (key: string): void => {
      const gap = gaps.get(key);
      if (gap) {
        gap.isOwed = true;
        return;
      }
      const ms = gapMs(key);
      if (ms > 0) gaps.set(key, { cancel: clock.after(ms, () => endGap(key)), isOwed: false });
      wake(key);
    };
    const endGap = (key: string): void => {
      const isOwed = gaps.get(key)?.isOwed;
      gaps.delete(key);
      if (isOwed) request(key);
    };
    const subscriptions = watches.map((watch) => watch(request));
    return () => {
      for (const cancel of subscriptions) cancel();
      for (const { cancel } of gaps.values()) cancel();
    };
  };
}
