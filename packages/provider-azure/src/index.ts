export { managedClusterCrd, managedClusterType, type ManagedCluster } from './cluster/schema.js';
export { azureModule, AzureTokens, type AzureOptions } from './module.js';
export { agentPoolCrd, agentPoolType, type AgentPool } from './pool/schema.js';
