import type { RuleName } from './rules/rule.js';

/** How a provider did. `String(report)` is a table. */
export interface Report {
  /** One for each rule that was selected, in the order in which they ran. */
  readonly results: readonly RuleResult[];
  /** No rule failed. Some may be unchecked. */
  readonly passed: boolean;
  toString(): string;
}

/** How a provider did under one rule. */
export type RuleResult =
  | {
      readonly rule: RuleName;
      readonly status: 'passed';
      /** The scenarios that this cloud cannot be put through, each with the harness's reason. */
      readonly unchecked: readonly { readonly when: string; readonly reason: string }[];
    }
  | {
      readonly rule: RuleName;
      readonly status: 'unchecked';
      /** As the harness gave it to `cannot`. */
      readonly reason: string;
    }
  | {
      readonly rule: RuleName;
      readonly status: 'failed';
      /** The scenario. */
      readonly when: string;
      readonly problem: string;
      /** The actuator's calls among what the suite did and how the object stood, one a line. */
      readonly calls: readonly string[];
    };

export function reportOf(results: readonly RuleResult[]): Report {
  return {
    results,
    passed: results.every(({ status }) => status !== 'failed'),
    toString: () => tableOf(results),
  };
}

/** Names each broken rule, and shows its calls. */
export function describeFailures({ results }: Report): string {
  const failures = results.filter((result) => result.status === 'failed');
  return [
    `The provider breaks ${failures.length} of ${results.length} rules: ${failures.map(({ rule }) => rule).join(', ')}`,
    ...failures.map(({ rule, when, problem, calls }) =>
      [`${rule}: when ${when}`, `  ${problem}`, ...calls.map((line) => `  ${line}`)].join('\n'),
    ),
  ].join('\n\n');
}

function tableOf(results: readonly RuleResult[]): string {
  const width = Math.max(...results.map(({ rule }) => rule.length));
  return results
    .map((result) =>
      [result.rule.padEnd(width), result.status.padEnd('unchecked'.length), remarkOn(result)]
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

function remarkOn(result: RuleResult): string {
  switch (result.status) {
    case 'passed':
      return result.unchecked
        .map(({ when, reason }) => `Unchecked when ${when}: ${reason}`)
        .join('. ');
    case 'unchecked':
      return result.reason;
    case 'failed':
      return result.problem;
  }
}
