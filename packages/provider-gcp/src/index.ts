export { gcpModule, GcpTokens, type GcpOptions } from './module.js';
export { gcpZoning } from './zoning.js';
