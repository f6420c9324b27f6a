export { cannot } from './suite/harness.js';
export type { CloudControls, Harness, Impossible, Lift, SetUp } from './suite/harness.js';
export { assertConformance, checkConformance, type ConformanceOptions } from './suite/check.js';
export type { Report, RuleResult } from './suite/report.js';
export type { RuleName } from './suite/rules/rule.js';
