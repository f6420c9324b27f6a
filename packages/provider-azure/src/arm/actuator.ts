import type {
  Accepted,
  Operation,
  OperationStatus,
  Observation,
  Read,
  Target,
} from '@cloud-actuator/core';
import type { Snapshot } from './account.js';
import type { Accounts } from './accounts.js';
import type { ArmRequest } from './client.js';
import { familyOf, type ClusterLocation } from './location.js';
import { readDeletion, readUpsert } from './replies.js';

/** What clusters and pools do alike. */
export abstract class ArmActuator<State, Location extends ClusterLocation> {
  /** ARM shows a resource from the moment that it accepts it, so only a call in flight can land later. */
  readonly landingMs = 2 * 60_000;
  /** The rate at which AKS refills a resource's bucket of PUTs. */
  readonly shortestRetryMs = 60_000;
  readonly family = familyOf;

  constructor(protected readonly accounts: Accounts) {}

  async observe(target: Target<Location>, read: Read): Promise<Observation<State>> {
    const account = await this.accounts.of(target);
    const snapshot = await account.read(target.location, read, target.signal);
    if (!snapshot) return { phase: 'pending' };
    return { ...this.interpret(snapshot, target.location), shared: !read.direct };
  }

  /** The shared read shows when work ends, so an operation is read only then, to learn how. */
  async poll(
    target: Target<Location>,
    { id, verb }: Operation,
    read: Read,
  ): Promise<OperationStatus> {
    const { phase } = await this.observe(target, read);
    if (phase === 'pending' || phase === 'busy' || phase === 'deleting') {
      return { status: 'running' };
    }
    if (phase === 'absent' && verb === 'delete') return { status: 'succeeded' };
    return (await this.accounts.of(target)).operation(target.location, id, target.signal);
  }

  protected abstract interpret(
    snapshot: Snapshot,
    location: Location,
  ): Exclude<Observation<State>, { phase: 'pending' }>;

  protected async write(target: Target<Location>, request: ArmRequest): Promise<Accepted> {
    const { arm } = await this.accounts.of(target);
    return arm.send(request, request.verb === 'delete' ? readDeletion : readUpsert, target.signal);
  }
}

/** A PUT is an upsert, which without this would overwrite a stranger's resource. */
export const IF_ABSENT = { 'if-none-match': '*' };

export function ifUnchanged({ eTag }: { readonly eTag?: string }): Record<string, string> {
  return eTag === undefined ? {} : { 'if-match': eTag };
}
