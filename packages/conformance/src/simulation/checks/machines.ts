// What a Machine shows to people.
import type { Condition } from '@cloud-actuator/core';
import type { Machine } from '@cloud-actuator/machine-api';

export function isDeleting({ metadata }: Machine): boolean {
  return metadata.deletionTimestamp !== undefined;
}

export function hasFailed({ status }: Machine): boolean {
  return status?.phase === 'Failed';
}

export function settledOf({ status }: Machine): Condition | undefined {
  return status?.conditions?.find(({ type }) => type === 'Settled');
}

export function describeMachine(machine: Machine): string {
  const { reason, message = '', status } = settledOf(machine) ?? {};
  const phase = isDeleting(machine) ? 'Deleting' : (machine.status?.phase ?? 'new');
  const why = reason === undefined ? '' : `, ${reason}: ${message}`;
  return `Machine ${machine.metadata.name} is ${phase}${status === 'True' ? ', settled' : why}`;
}
