export { cannot } from './suite/harness.js';
export type { CloudControls, Harness, Impossible, Lift, SetUp } from './suite/harness.js';
