// Running a manager
export { createManager, type Manager } from './manager/manager.js';
export type { LeaderElectionOptions, ManagerOptions } from './manager/options.js';
export type { Definition, Parent } from './kube/definition.js';
export { createInspector, type Inspector } from './manager/inspector.js';
export type { Findings, Orphan } from './actuation/orphans/finder.js';
export type { Inventory, Marked } from './actuation/contract/inventory.js';
export { token, Tokens } from './manager/tokens.js';
export type { ListenAddress } from './runtime/endpoints.js';

// Writing a provider
export type {
  Accepted,
  Actuator,
  AppliedKeys,
  Attempt,
  Change,
  FieldEdit,
  Operation,
  OperationStatus,
  ResourceSpec,
  Update,
} from './actuation/contract/actuator.js';
export type {
  Absent,
  Observation,
  Pending,
  Present,
  ProvisioningPhase,
  Relative,
} from './actuation/contract/observation.js';
export type {
  Call,
  Marks,
  Read,
  Reader,
  Resolved,
  Secrets,
  Target,
  Verb,
} from './actuation/contract/target.js';
export {
  CloudError,
  describeFailure,
  findFailure,
  INTERNAL_ERROR,
  networkFailure,
  toFailure,
  unlessRefused,
  isWait,
  refusal,
  shorten,
  type Failure,
  type FailureReason,
} from './actuation/contract/failure.js';
export { secretValue } from './actuation/pass/pass-secrets.js';
export type {
  Dependent,
  DependentCall,
  Dependents,
  Progress,
} from './actuation/contract/dependents.js';
export type { Batcher, BatchOptions } from './cloud/batcher.js';
export {
  driftOf,
  editsOf,
  isMark,
  markLabels,
  marksIn,
  OWNER_MARK,
  type Drift,
  type Entries,
  type Labels,
} from './cloud/labels.js';
export { unreadableReply } from './cloud/replies.js';
export { allPages } from './cloud/paging.js';
export type { LookupCache } from './cloud/lookup-cache.js';
export type { EventRecorder, Notice } from './runtime/events.js';
export { ClientCache, memoize } from './cloud/client-cache.js';
export type { CloudKit } from './cloud/cloud-kit.js';
export type { Bucket, RateLimiter } from './cloud/rate-limiter.js';
export type { Lister, SharedList, ShortList } from './cloud/shared-list.js';
export type { Secret } from './runtime/secret-store.js';

// Defining a kind
export {
  defineKind,
  type DefinedKind,
  type KindOptions,
  type Management,
  type ObjectOf,
  type SpecOf,
  type TypedObject,
} from './actuation/define-kind.js';
export {
  RESOURCE_COLUMNS,
  resourceStatusSchema,
  type ResourceStatus,
} from './actuation/resource-status.js';
export { redacting, type CredentialSource } from './cloud/credential-source.js';
export {
  ADOPT_ANNOTATION,
  PAUSED_ANNOTATION,
  POLICY_ANNOTATION,
  wishesOf,
  type Wishes,
} from './actuation/decision/annotations.js';
export type { Lifecycle, Sight } from './actuation/decision/facts.js';
export { actuatorShape } from './actuation/contract/shape.js';
export type { Assignment, Inheritance, Kind, News, Outcome } from './actuation/kind.js';
export { recordBackup, type History } from './actuation/record/backup.js';
export { identify, marksOf } from './actuation/record/ownership.js';
export {
  leftATrace,
  liveDependents,
  RECORD_ANNOTATION,
  type ResourceRecord,
  type Verdict,
} from './actuation/record/record.js';
export { summarize, type Summary } from './actuation/reporting.js';
export {
  REHEARSED,
  waitForCloud,
  waitForObject,
  type Move,
  type Standing,
  type Wait,
} from './actuation/decision/steps.js';
export {
  conditionSchema,
  conditionsIn,
  withCondition,
  withStandardCondition,
  type Condition,
  type Finding,
} from './kube/conditions.js';
export {
  buildCrd,
  crdType,
  typeOfCrd,
  type Crd,
  type CrdDefinition,
  type PrinterColumn,
  type ScalePaths,
} from './kube/crd.js';

// Kubernetes
export {
  deleteExactly,
  KubeError,
  listAll,
  type DeleteOptions,
  refusedWith,
  unlessMissing,
  unreadable,
  type KubeApi,
  type ListOptions,
  type Page,
  type PatchOptions,
  type RequestOptions,
  type Selection,
  type WatchEvent,
  type WatchOptions,
} from './kube/api.js';
export {
  configMapType,
  daemonSetType,
  eventType,
  nodeType,
  podType,
  type NodeObject,
  type PodObject,
  type Taint,
  leaseType,
  namespaceType,
  secretType,
  type EventObject,
  type SecretObject,
} from './kube/built-in-types.js';
export { HttpKubeApi, type HttpApiOptions } from './kube/http-api.js';
export {
  controlledBy,
  controllerOf,
  isOfType,
  keyOf,
  type KubeObject,
  type ObjectMeta,
  type ObjectName,
  type OwnerReference,
  type ResourceType,
} from './kube/objects.js';
export { isNamespaceTerminating } from './kube/namespaces.js';
export { CacheIndex } from './kube/cache-index.js';
export type { ErrorHandler } from './kube/listeners.js';
export type { Caches } from './kube/caches.js';
export {
  formatSelector,
  labelSelectorSchema,
  matcherOf,
  parseSelector,
  type LabelSelector,
  type Matcher,
} from './kube/selector.js';
export { WatchCache, type WatchServices } from './kube/watch-cache.js';

// The controller runtime, for work that is no cloud resource
export {
  Controller,
  type Action,
  type ControllerOptions,
  type ControllerServices,
  type Pass,
  type Reconciler,
} from './runtime/controller.js';
export type { Shard } from './runtime/shard.js';
export type { ControllerDefinition, Labelled, Outlook } from './runtime/definition.js';
export { paced, watching, type Watch } from './runtime/watches.js';
export type { Calls } from './actuation/calls.js';
export { editObject } from './actuation/pass/scope.js';
export type { Leadership } from './runtime/leader-election.js';
export { Metrics } from './runtime/metrics.js';

// Time, chance, errors and logs
export { backoffDelay, type Backoff } from './base/backoff.js';
export {
  monotonicMs,
  systemClock,
  timestamp,
  withDeadline,
  type Cancel,
  type Clock,
} from './base/clock.js';
export {
  describeIssues,
  describePath,
  messageOf,
  NoAnswerError,
  propertyOf,
  SetupError,
} from './base/errors.js';
export {
  createLogger,
  printable,
  type LogFields,
  type Logger,
  type LoggerOptions,
} from './base/logger.js';
export { copyJson, parseJson, withoutNulls } from './base/json.js';
export { digest, systemRandom, type Random } from './base/random.js';
export type { Place } from './actuation/orphans/place.js';
