// The three ways in which a scenario ends early.

/** The provider broke the rule. */
export class Broken extends Error {}

/** The scenario needs something that this cloud never does. The message is the author's reason. */
export class Unchecked extends Error {}

/** No rule can be judged, because the harness does not work. */
export class HarnessError extends Error {
  override readonly name = 'HarnessError';
}

export function demand(condition: boolean, otherwise: string): asserts condition {
  if (!condition) throw new Broken(otherwise);
}
