import { isDeepStrictEqual } from 'node:util';
import type { Cancel, Clock } from '../base/clock.js';
import type { KubeObject } from '../kube/objects.js';
import type { WatchCache } from '../kube/watch-cache.js';

/**
 * Calls `wake` with the key of each object that a change elsewhere concerns. See `watching`.
 * `report` takes an error, with the object, or the key, that should show it.
 */
export type Watch = (
  wake: (key: string) => void,
  report?: (error: unknown, about?: KubeObject | string) => void,
) => Cancel;

/** Wakes the keys that a related object maps to, before and after each change that matters. */
export function watching<Related extends KubeObject>(
  cache: Pick<WatchCache<Related>, 'onChange'>,
  keysFor: (related: Related) => readonly string[],
  whatMatters: (related: Related) => unknown = ({ metadata }) => metadata.resourceVersion,
): Watch {
  return (wake, report) =>
    cache.onChange(({ before, after, isRollback }) => {
      // An object that has been mended must wake its keys, though its earlier version still throws.
      const errors: unknown[] = [];
      const ask = <Answer>(question: (related: Related) => Answer, related: Related): Answer[] => {
        try {
          return [question(related)];
        } catch (error) {
          if (related === after) errors.push(error);
          return [];
        }
      };
      const versions = [before, after].filter((related) => related !== undefined);
      if (before && after && !isRollback) {
        const views = versions.flatMap((related) => ask(whatMatters, related));
        if (views.length === 2 && isDeepStrictEqual(views[0], views[1])) return;
      }
      for (const key of new Set(versions.flatMap((related) => ask(keysFor, related).flat()))) {
        wake(key);
      }
      if (errors.length > 0) throw errors[0];
    }, report);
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
  return (wake, report) => {
    const gaps = new Map<string, { readonly cancel: Cancel; isOwed: boolean }>();
    const request = (key: string): void => {
      const gap = gaps.get(key);
      if (gap) {
        gap.isOwed = true;
        return;
      }
      try {
        const ms = gapMs(key);
        if (ms > 0) gaps.set(key, { cancel: clock.after(ms, () => endGap(key)), isOwed: false });
      } catch (error) {
        report?.(error, key);
      }
      wake(key);
    };
    const endGap = (key: string): void => {
      const isOwed = gaps.get(key)?.isOwed;
      gaps.delete(key);
      if (isOwed) request(key);
    };
    const subscriptions = watches.map((watch) => watch(request, report));
    return () => {
      for (const cancel of subscriptions) cancel();
      for (const { cancel } of gaps.values()) cancel();
    };
  };
}
