import { Broken, demand, HarnessError, Unchecked } from './endings.js';
import type { SetUp } from './harness.js';
import { describeFailures, reportOf, type Report, type RuleResult } from './report.js';
import type { RuleName } from './rules/rule.js';
import { RULES } from './rules/rules.js';
import { READY } from './trial/goals.js';
import { Trial } from './trial/trial.js';

/** Options of `checkConformance` and `assertConformance`. */
export interface ConformanceOptions {
  /** Default: all. */
  readonly rules?: readonly RuleName[];
  /** The real time that one call to the harness or the provider may take. Default: 30 s. */
  readonly patienceMs?: number;
}

type Run = <T>(work: (trial: Trial) => Promise<T>) => Promise<T>;

/**
 * Runs a provider through the framework's guarantees, on the real manager, with no cluster. `setUp`
 * is called for each scenario, one at a time. It rejects only if no rule can be judged: the harness
 * is wrong, or its object cannot be created and deleted even when nothing goes wrong.
 */
export async function checkConformance(
  setUp: SetUp,
  { rules, patienceMs = 30_000 }: ConformanceOptions = {},
): Promise<Report> {
  const names = select(rules);
  if (!(patienceMs > 0 && patienceMs < 2 ** 31)) {
    throw new RangeError(`patienceMs must be above 0 and below 2^31, and is ${patienceMs}`);
  }
  const run: Run = (work) => Trial.run(setUp, patienceMs, work);
  await run(liveUndisturbed);
  const results: RuleResult[] = [];
  for (const name of names) results.push(await judge(name, run));
  return reportOf(results);
}

/** Like `checkConformance`, but rejects with an error that names each broken rule and shows the calls. */
export async function assertConformance(
  setUp: SetUp,
  options?: ConformanceOptions,
): Promise<Report> {
  const report = await checkConformance(setUp, options);
  if (!report.passed) throw new Error(describeFailures(report));
  return report;
}

function select(wanted: readonly RuleName[] | undefined): RuleName[] {
  const all = Object.keys(RULES) as RuleName[];
  const unknown = wanted?.find((name) => !all.includes(name));
  if (unknown !== undefined || wanted?.length === 0) {
    const problem = unknown === undefined ? 'No rule is selected' : `There is no rule ${unknown}`;
    throw new RangeError(`${problem}. The rules are: ${all.join(', ')}`);
  }
  return all.filter((name) => wanted?.includes(name) ?? true);
}

/** What fails here would fail every rule, and say nothing about any. */
async function liveUndisturbed(trial: Trial): Promise<void> {
  try {
    await trial.create();
    await trial.until(READY);
    demand(trial.cloud.made.size > 0, "cloud.resources does not list the object's resource");
    await trial.delete();
    await trial.untilGone();
  } catch (error) {
    if (!(error instanceof Broken)) throw error;
    const headline = `No rule can be checked, because this goes wrong with no fault at all: ${error.message}`;
    throw new HarnessError([headline, ...trial.trace.lines].join('\n  '));
  }
}

/** A rule ends with its first failure. */
async function judge(rule: RuleName, run: Run): Promise<RuleResult> {
  const unchecked: { when: string; reason: string }[] = [];
  let isChecked = false;
  for (const scenario of RULES[rule].scenarios()) {
    const { when } = scenario;
    const ending = await run(async (trial) => {
      try {
        await scenario.run(trial);
        return undefined;
      } catch (error) {
        if (error instanceof Unchecked) return { reason: error.message };
        if (error instanceof Broken) return { problem: error.message, calls: trial.trace.lines };
        throw error;
      }
    });
    if (ending?.problem !== undefined) return { rule, status: 'failed', when, ...ending };
    if (ending) unchecked.push({ when, reason: ending.reason });
    else isChecked = true;
  }
  if (isChecked) return { rule, status: 'passed', unchecked };
  const reasons = new Set(unchecked.map(({ reason }) => reason));
  return { rule, status: 'unchecked', reason: [...reasons].join('; ') };
}
