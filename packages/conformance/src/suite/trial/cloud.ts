import type { FailureReason, KubeObject } from '@cloud-actuator/core';
import { demand, HarnessError, Unchecked } from '../endings.js';
import type { CloudControls, Impossible, Lift } from '../harness.js';
import { consult, manifest } from './loading.js';
import type { Trace } from './trace.js';

/** Long enough for a create whose reply was lost to be sent again meanwhile. */
const DEFAULT_LAG_MS = 45_000;

type Calls = 'create' | 'read';
type Control = Exclude<keyof CloudControls, 'lagMs'>;
type Action = Exclude<Control, 'secretValues'>;

/** The harness's controls, traced, and the count of resources that the first two guarantees rest on. */
export class Cloud {
  /** Every resource but a stranger's that has been there at any time. */
  readonly made = new Set<string>();
  readonly #strangers = new Set<string>();
  readonly #controls: CloudControls;
  readonly #trace: Trace;
  readonly #patienceMs: number;

  constructor(controls: CloudControls, trace: Trace, patienceMs: number) {
    this.#controls = controls;
    this.#trace = trace;
    this.#patienceMs = patienceMs;
  }

  has(name: Exclude<Control, 'resources'>): boolean {
    return this.#controls[name] !== undefined && !isImpossible(this.#controls[name]);
  }

  /** Ends the scenario as unchecked unless the harness has this control. */
  need<Name extends Control>(name: Name): Exclude<CloudControls[Name], Impossible | undefined> {
    return supplied(`cloud.${name}`, this.#controls[name]);
  }

  /** The object's resources. It is a broken rule if there are two, or if a stranger's has gone. */
  async audit(): Promise<string[]> {
    const all = await this.#resources();
    const own = all.filter((id) => !this.#strangers.has(id));
    for (const id of own) this.made.add(id);
    demand(own.length <= 1, `One object has ${own.length} resources: ${own.join(', ')}`);
    for (const id of this.#strangers) {
      demand(all.includes(id), `The stranger's resource ${id} was deleted`);
    }
    return own;
  }

  async plantStranger(): Promise<void> {
    await this.#use('plantStranger');
    await this.leaveToStranger();
  }

  /** Whatever is there now counts as a stranger's. */
  async leaveToStranger(): Promise<void> {
    const ids = await this.#resources();
    if (ids.length === 0) {
      throw new HarnessError("cloud.resources does not list the stranger's resource");
    }
    for (const id of ids) {
      this.#strangers.add(id);
      this.made.delete(id);
    }
    this.#trace.add('suite', `${ids.join(', ')} is a stranger's`);
  }

  async delayVisibility(): Promise<void> {
    const { lagMs = DEFAULT_LAG_MS } = this.#controls;
    await this.#use('delayVisibility', lagMs);
    this.#trace.add('suite', `the next resource will show in no read for ${lagMs / 1000} s`);
  }

  async failNextCreate(message: string): Promise<void> {
    await this.#use('failNextCreate', message);
    this.#trace.add('suite', 'the next create will be accepted, and then fail');
  }

  async cutNextCreate(): Promise<void> {
    await this.#use('cutNextCreate');
    this.#trace.add('suite', 'the next create will be carried out, and its connection cut');
  }

  enterUnknownState(): Promise<Lift> {
    return this.#fault('the resource enters an unknown state', 'enterUnknownState');
  }

  refuse(calls: Calls | 'delete', reason: FailureReason, message: string): Promise<Lift> {
    return this.#fault(
      `the cloud refuses ${calls}s as ${reason}`,
      'refuse',
      calls,
      reason,
      message,
    );
  }

  hang(calls: Calls): Promise<Lift> {
    return this.#fault(`the cloud stops answering ${calls}s`, 'hang', calls);
  }

  answerWithPage(calls: Calls | 'delete'): Promise<Lift> {
    return this.#fault(`a proxy answers ${calls}s with its own page`, 'answerWithPage', calls);
  }

  repeatPageToken(): Promise<Lift> {
    return this.#fault('each list repeats its page token', 'repeatPageToken');
  }

  /** The Secret with the other account's credentials. */
  async otherAccount(): Promise<KubeObject> {
    const secret = await this.#use('otherAccount');
    if (manifest.safeParse(secret).data?.kind !== 'Secret') {
      throw new HarnessError('cloud.otherAccount must return the manifest of a Secret');
    }
    return secret as KubeObject;
  }

  async #resources(): Promise<string[]> {
    const ids = await this.#use('resources');
    if (!Array.isArray(ids)) throw new HarnessError('cloud.resources must return an array of ids');
    return ids.map(String);
  }

  async #fault(description: string, name: Action, ...given: unknown[]): Promise<Lift> {
    const lift = possible(await this.#use(name, ...given));
    if (typeof lift !== 'function') {
      throw new HarnessError(`cloud.${name} must return a function that ends the fault`);
    }
    this.#trace.add('suite', description);
    return async () => {
      await consult(`What cloud.${name} returned`, this.#patienceMs, lift as Lift);
      this.#trace.add('suite', 'the fault ends');
    };
  }

  #use(name: Action, ...given: unknown[]): Promise<unknown> {
    const control = this.need(name);
    return consult(`cloud.${name}`, this.#patienceMs, (): unknown =>
      Reflect.apply(control, this.#controls, given),
    );
  }
}

export function isImpossible(value: unknown): value is Impossible {
  return typeof value === 'object' && value !== null && 'impossibleBecause' in value;
}

/** For what a harness may leave out. */
export function supplied<T>(name: string, value: T): Exclude<T, Impossible | undefined> {
  if (value === undefined) throw new Unchecked(`The harness has no ${name}`);
  return possible(value) as Exclude<T, Impossible | undefined>;
}

export function possible<T>(value: T): Exclude<T, Impossible> {
  if (isImpossible(value)) throw new Unchecked(value.impossibleBecause);
  return value as Exclude<T, Impossible>;
}
