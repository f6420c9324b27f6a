import {
  configMapType,
  controllerOf,
  HttpKubeApi,
  isOfType,
  keyOf,
  listAll,
  matcherOf,
  parseSelector,
  secretType,
  typeOfCrd,
  unlessMissing,
  type KubeObject,
  type ManagerOptions,
} from '@cloud-actuator/core';
import { machineHealthCheckType } from '@cloud-actuator/machine-api';
import { inspect } from '../definitions.js';
import { inNamespace, readManifests, type Manifest } from '../manifests/read.js';
import { isSecret, storedSecret } from '../manifests/secrets.js';
import { managerOptions, type ModuleFlags } from '../modules.js';
import { entryOf, plainEntryOf, type Entry } from '../planning/entries.js';
import { rehearse } from '../planning/rehearsal.js';
import { Stage, type Effect } from '../planning/stage.js';
import { colours, count, plain, printJson, titleOf, type OutputFlags } from '../terminal.js';
import { openValidator, requireValid } from '../validation/open.js';

export interface PlanFlags extends ModuleFlags, OutputFlags {
  readonly kubeconfig?: string;
  readonly namespace?: string;
  readonly selector?: string;
  readonly filename?: readonly string[];
}

/** Resolves with whether every object could be judged. */
export async function plan(flags: PlanFlags): Promise<boolean> {
  const live = await HttpKubeApi.connect({ kubeconfig: flags.kubeconfig });
  try {
    const stage = new Stage(live);
    const options = {
      ...(await managerOptions(flags)),
      kube: stage,
      namespace: flags.namespace,
      selector: flags.selector,
    };
    const applied =
      flags.filename &&
      (await applyFiles(
        stage,
        inNamespace(await readManifests(flags.filename), flags.namespace, live.defaultNamespace),
        options,
      ));
    const entries = await entriesOf(stage, options, applied);
    const effects = effectsOf(stage, entries, applied !== undefined);
    if (flags.output === 'json') printJson({ objects: entries, effects });
    else printPlan(entries, effects);
    return entries.every(({ action }) => action !== 'unknown');
  } finally {
    live.close();
  }
}

/** Resolves with the titles of the objects that are ours. */
async function applyFiles(
  stage: Stage,
  manifests: readonly Manifest[],
  options: ManagerOptions,
): Promise<Set<string>> {
  const validator = await openValidator(options);
  requireValid(validator, manifests);
  const titles = new Set<string>();
  for (const manifest of manifests) {
    const type = validator.typeOf(manifest.object);
    if (isSecret(manifest.object)) await stage.apply(secretType, storedSecret(manifest));
    if (!type) continue;
    await stage.apply(type, manifest.object);
    titles.add(titleOf(manifest.object));
  }
  if (titles.size === 0) throw new Error('The files hold no object of ours');
  return titles;
}

async function entriesOf(
  stage: Stage,
  options: ManagerOptions,
  applied: ReadonlySet<string> | undefined,
): Promise<Entry[]> {
  const isAsked = (object: KubeObject): boolean => {
    const owner = controllerOf(object);
    const ownerTitle = `${owner?.kind ?? ''} ${keyOf({ namespace: object.metadata.namespace, name: owner?.name ?? '' })}`;
    return !applied || applied.has(titleOf(object)) || applied.has(ownerTitle);
  };
  const reports = await rehearse(options);
  const isSelected = matcherOf(parseSelector(options.selector ?? ''));
  const { definitions, resourceTypes } = await inspect(options);
  const plainTypes = definitions
    .map(({ crd }) => typeOfCrd(crd))
    .filter((type) => !resourceTypes.some((other) => isOfType(type, other)));
  const lists = await Promise.all(
    plainTypes.map((type) =>
      unlessMissing(listAll<KubeObject>(stage, type, { namespace: options.namespace })),
    ),
  );
  return [
    ...lists
      .flatMap((list) => list?.items ?? [])
      .filter((object) => isAsked(object) && isSelected(object.metadata.labels))
      .map((object) => plainEntryOf(object, stage.original(object))),
    ...reports
      .filter(({ object }) => isAsked(object))
      .map((report) => entryOf(report, stage.original(report.object))),
  ].toSorted((a, b) => `${keyOf(a)} ${a.kind}`.localeCompare(`${keyOf(b)} ${b.kind}`));
}

/** With files, only what their objects do. A health check may act on any Machine. */
function effectsOf({ effects }: Stage, entries: readonly Entry[], hasFiles: boolean): Effect[] {
  const shown = new Set(entries.map((entry) => `${entry.kind} ${keyOf(entry)}`));
  const showsAll = !hasFiles || entries.some(({ kind }) => kind === machineHealthCheckType.kind);
  return [...effects.values()].filter(
    (effect) =>
      effect.kind !== configMapType.kind &&
      (showsAll || shown.has(`${effect.kind} ${keyOf(effect)}`)),
  );
}

function printPlan(entries: readonly Entry[], effects: readonly Effect[]): void {
  const notable = entries.filter(({ action, blocker }) => action !== 'none' || blocker);
  for (const { kind, action, blocker, changes, ...name } of notable) {
    console.log(
      `${colours.bold(plain`${kind} ${keyOf(name)}`)}: ${action === 'none' ? 'no step' : action}`,
    );
    if (blocker) console.log(colours.yellow(plain`    ${blocker.reason}: ${blocker.message}`));
    for (const change of changes) console.log(describeChange(change));
  }
  if (effects.length > 0) console.log(colours.bold('In the cluster:'));
  for (const { verb, kind, ...name } of effects) {
    console.log(plain`    ${verb} ${kind} ${keyOf(name)}`);
  }
  console.log(
    `${count(entries.length - notable.length, 'object')} with nothing to do. Nothing was written.`,
  );
}

function describeChange({ field, from, to, needsReplacement }: Entry['changes'][number]): string {
  const [before = '', after = ''] = [from, to].map((value) =>
    value === undefined ? '(none)' : JSON.stringify(value),
  );
  const values = from === undefined && to === undefined ? '' : plain`: ${before} -> ${after}`;
  return (
    plain`    ~ ${field}` +
    values +
    (needsReplacement ? colours.red(' (only a new resource can take this)') : '')
  );
}
