import type { History } from '@cloud-actuator/core';
import type { Machine } from './schema.js';

export function historyOf({ spec, status }: Machine): History {
  const traces = [spec?.providerID, status?.providerStatus?.instanceId, status?.addresses?.length];
  return { hasTrace: traces.some(Boolean), hasFailed: status?.phase === 'Failed' };
}
