import type { Crd } from './crd.js';
import type { KubeObject } from './objects.js';

/** A custom resource that a module brings, for commands that work without a manager. */
export interface Definition<T extends KubeObject = KubeObject> {
  readonly crd: Crd;
  /**
   * What the CRD cannot check, without any I/O. It returns warnings, and throws for what cannot
   * work. Each reads `field: complaint`, with `; ` between several.
   */
  check?(object: T): readonly string[];
  /** The object in the same namespace under which `status` shows this one. */
  parentOf?(object: T): Parent | undefined;
}

/** Names an object in its child's namespace. */
export interface Parent {
  /** Default: the child's own group, else any. */
  readonly apiVersion?: string;
  readonly kind: string;
  readonly name: string;
}
