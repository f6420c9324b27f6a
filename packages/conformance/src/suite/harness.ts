// What a provider's author hands to the suite.

import type { Clock, FailureReason, KubeObject } from '@cloud-actuator/core';
import type { ContainerModule } from 'inversify';

/** Makes a new, empty cloud. A simulator takes its time from `clock`, which only the suite moves. */
export type SetUp = (context: { readonly clock: Clock }) => Harness | Promise<Harness>;

/** One provider, one object of its kind, and the cloud between them. */
export interface Harness {
  /** As for `createManager`. They are loaded again after each crash. */
  readonly modules: readonly ContainerModule[];
  /** A valid manifest. Its namespace defaults to `default`. */
  readonly object: KubeObject;
  /** What it needs, such as Secrets or a parent. These are applied first, and left to settle. */
  readonly given?: readonly KubeObject[];
  /** A merge patch of the object, which the provider can carry out in place. */
  readonly edit: object | Impossible;
  /** The manifest that `kubectl replace` sends, usually `object` itself. Turns on `lost-record`. */
  readonly replacement?: KubeObject | Impossible;
  /**
   * The manifest of the same name that a second management cluster applies: `object` itself, or
   * for a Machine a copy with another cluster id. Turns on `second-cluster`.
   */
  readonly namesake?: KubeObject | Impossible;
  readonly cloud: CloudControls;
  tearDown?(): unknown;
}

/**
 * The cloud as its owner sees it, behind the provider's back. Each function may return a promise.
 * A rule that needs an optional control is reported as unchecked without it.
 */
export interface CloudControls {
  /** The ids of all resources that stand where the object's would, whoever made them, visible or not. */
  resources(): readonly string[] | Promise<readonly string[]>;
  /** Makes a ready resource with the object's name and none of our marks. */
  readonly plantStranger: (() => unknown) | Impossible;
  /** The next resource shows in no read until `ms` after its create. */
  readonly delayVisibility: ((ms: number) => unknown) | Impossible;
  /** The `ms` that `delayVisibility` is given. The actuator's `landingMs` must cover it. Default: 45 s. */
  readonly lagMs?: number;
  /** The next create is accepted, and later fails with these words. */
  readonly failNextCreate: ((message: string) => unknown) | Impossible;
  /** The next create is carried out, and its connection is then cut. */
  readonly cutNextCreate: (() => unknown) | Impossible;
  /** Puts the resource in a state that the provider has never heard of. */
  readonly enterUnknownState: (() => Lift | Promise<Lift>) | Impossible;
  /**
   * Refuses those calls as this cloud does for that reason, and with these words. For a reason that
   * this cloud never gives, it returns `cannot(…)`.
   */
  readonly refuse:
    | ((
        calls: 'create' | 'read' | 'delete',
        reason: FailureReason,
        message: string,
      ) => Lift | Impossible | Promise<Lift | Impossible>)
    | Impossible;
  /** Takes creates, or reads, and never answers. */
  readonly hang: ((calls: 'create' | 'read') => Lift | Promise<Lift>) | Impossible;
  /** Those calls have no effect, and get status 200 with an HTML page, as from a proxy. */
  readonly answerWithPage?:
    ((calls: 'create' | 'read' | 'delete') => Lift | Promise<Lift>) | Impossible;
  /** Every list of resources answers with an empty page, and the same token for the next one. */
  readonly repeatPageToken?: (() => Lift | Promise<Lift>) | Impossible;
  /**
   * Opens a second account in which the object's spec would work, and returns a given Secret with
   * that account's credentials. From then on `resources` lists both accounts.
   */
  readonly otherAccount?: (() => KubeObject | Promise<KubeObject>) | Impossible;
  /** The provider's credentials, which must never show in an object, an event or a log line. */
  readonly secretValues?: readonly string[] | Impossible;
}

/** Ends a fault. */
export type Lift = () => unknown;

/** Something that this cloud never does. The report lists each rule that goes unchecked for it. */
export interface Impossible {
  readonly impossibleBecause: string;
}

/** Stands in for a control that this cloud has no use for, and says why. */
export function cannot(because: string): Impossible {
  return { impossibleBecause: because };
}
