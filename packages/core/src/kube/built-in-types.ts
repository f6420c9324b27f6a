import type { V1LeaseSpec } from '@kubernetes/client-node';
import type { KubeObject, ResourceType } from './objects.js';

/** A Secret as the API server holds it, in base64. */
export interface SecretObject extends KubeObject {
  data?: Record<string, string>;
}

/** A Kubernetes event. */
export interface EventObject extends KubeObject {
  involvedObject: {
    apiVersion: string;
    kind: string;
    name: string;
    namespace?: string;
    uid?: string;
  };
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  source: { component: string };
  firstTimestamp: string;
  lastTimestamp: string;
  count: number;
}

export interface LeaseObject extends KubeObject {
  spec?: Omit<V1LeaseSpec, 'acquireTime' | 'renewTime'> & {
    acquireTime?: string;
    renewTime?: string;
  };
}

/** A Node's taint. */
export interface Taint {
  key: string;
  effect: string;
  value?: string;
  timeAdded?: string;
}

/** The fields of a Node that controllers here use. */
export interface NodeObject extends KubeObject {
  spec?: { providerID?: string; unschedulable?: boolean; taints?: Taint[] };
  status?: {
    addresses?: { type: string; address: string }[];
    conditions?: { type: string; status: string; lastTransitionTime?: string }[];
  };
}

/** The fields of a pod that controllers here use. */
export interface PodObject extends KubeObject {
  spec?: { nodeName?: string };
  status?: { phase?: string };
}

/** Nodes. */
export const nodeType: ResourceType<NodeObject> = {
  apiVersion: 'v1',
  kind: 'Node',
  plural: 'nodes',
  namespaced: false,
};

/** Pods. */
export const podType: ResourceType<PodObject> = {
  apiVersion: 'v1',
  kind: 'Pod',
  plural: 'pods',
  namespaced: true,
};

/** DaemonSets. */
export const daemonSetType: ResourceType = {
  apiVersion: 'apps/v1',
  kind: 'DaemonSet',
  plural: 'daemonsets',
  namespaced: true,
};

/** Secrets. */
export const secretType: ResourceType<SecretObject> = {
  apiVersion: 'v1',
  kind: 'Secret',
  plural: 'secrets',
  namespaced: true,
};

/** ConfigMaps. */
export const configMapType: ResourceType<KubeObject & { data?: Record<string, string> }> = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  plural: 'configmaps',
  namespaced: true,
};

/** Events of the core group. */
export const eventType: ResourceType<EventObject> = {
  apiVersion: 'v1',
  kind: 'Event',
  plural: 'events',
  namespaced: true,
};

/** Namespaces. */
export const namespaceType: ResourceType = {
  apiVersion: 'v1',
  kind: 'Namespace',
  plural: 'namespaces',
  namespaced: false,
};

/** Leases. */
export const leaseType: ResourceType<LeaseObject> = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  plural: 'leases',
  namespaced: true,
};
