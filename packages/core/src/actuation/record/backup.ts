// `kubectl replace` drops an object's annotations and keeps its status. So a Kind keeps in status
// the part of the record that says where the resource is.
import { derivedUuid } from '../../base/random.js';
import type { KubeObject } from '../../kube/objects.js';
import { identify } from './ownership.js';
import { emptyRecord, leftATrace, readRecord, writeRecord, type ResourceRecord } from './record.js';

/** What an object shows of its past without a record. */
export interface History {
  /** It names a cloud resource. */
  readonly hasTrace: boolean;
  /** Its status names the resource, so a copied manifest cannot be the source. Default: `hasTrace`. */
  readonly hasTraceInStatus?: boolean;
  readonly hasFailed: boolean;
  /** What `recordBackup` last gave. */
  readonly recordBackup?: string;
}

/** What a Kind keeps in status, and gives back in its `History`. Absent until a create was tried. */
export function recordBackup(record: ResourceRecord): string | undefined {
  const { version, owner, uid, site, markedUid } = record;
  if (!site || record.isAdopting || record.learnsMarks) return undefined;
  return (record.attempt && !record.verdict) || leftATrace(record)
    ? writeRecord({ version, owner, uid, site, markedUid })
    : undefined;
}

/** The record to start from, for an object that has none of its own. */
export function rebuiltRecord(object: KubeObject, history: History | undefined): ResourceRecord {
  const identity = identify(object);
  const backup = readRecord(history?.recordBackup, identity);
  const existed = history?.hasTraceInStatus ?? history?.hasTrace ?? false;
  if (backup.type !== 'own' && !existed) return emptyRecord(identity);

  // The tokens that derive from the uid may be used up, and the cloud would ignore such a create.
  const nextToken = derivedUuid('create', identity.uid, object.metadata.resourceVersion ?? '');
  if (backup.type !== 'own') return { ...emptyRecord(identity), nextToken, learnsMarks: true };
  // `InheritedTimes` counts it from when this process first sees the object.
  return { ...backup.record, nextToken, ...(existed ? { existed } : { recordLostAt: 0 }) };
}
