export { awsModule, AwsTokens, type AwsOptions } from './module.js';
export { awsZoning } from './zoning.js';
