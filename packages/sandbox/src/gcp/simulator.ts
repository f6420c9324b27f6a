import { parseJson, propertyOf } from '@cloud-actuator/core';
import type { Host } from '../simulation/host.js';
import type { Reply, Request } from '../simulation/server.js';
import { Simulator, type CallEffect, type SimulatorOptions } from '../simulation/simulator.js';
import { SimulatedBalancers } from './balancers.js';
import { Catalogue, type ProjectSetup } from './catalogue.js';
import { GoogleError } from './errors.js';
import { Operations } from './operations.js';
import type { OperationError } from './resources.js';
import { ROUTES, type Route } from './routes.js';
import { ServiceAccounts, type Caller } from './service-accounts.js';
import { SimulatedZone, type Delays, type InsertOptions } from './zone.js';

/** The Compute Engine simulator's time and delays. */
export interface ComputeEngineOptions extends SimulatorOptions, Partial<Delays> {}

/** What a fault does to a call. Its parts combine. */
export interface ComputeEngineEffect extends CallEffect, Omit<InsertOptions, 'requestId'> {
  /** The call has no effect, and gets this error. */
  readonly refuse?: {
    readonly status: number;
    readonly reason: string;
    readonly message: string;
    readonly retryAfterSeconds?: number;
  };
}

/** A call that the Compute Engine simulator received. */
export interface ComputeEngineCall {
  readonly at: number;
  /** Such as `instances.insert`. */
  readonly method: string;
  readonly resource?: string;
  readonly caller: string;
  readonly requestId?: string;
  readonly body: unknown;
}

type Receive = (call: ComputeEngineCall, resource: string | undefined) => ComputeEngineEffect;

const DEFAULT_DELAYS: Delays = { createMs: 5000, deleteMs: 5000, updateMs: 1000 };

/** Compute Engine's error for a zone that is full. */
export function stockout(zone: string): OperationError {
  const message = `The zone '${zone}' does not have enough resources available to fulfill the request. Try a different zone, or try again later.`;
  return { httpStatus: 503, errors: [{ code: 'ZONE_RESOURCE_POOL_EXHAUSTED', message }] };
}

/** A stateful stand-in for Compute Engine and the services around it, for the real SDK to talk to. */
export class ComputeEngineSimulator extends Simulator<ComputeEngineEffect, ComputeEngineCall> {
  readonly #pageSize: number | undefined;
  readonly #delays: Delays;
  readonly #catalogue = new Catalogue();
  readonly #zones = new Map<string, SimulatedZone>();
  readonly #regions = new Map<string, SimulatedBalancers>();
  readonly #accounts = new ServiceAccounts();

  private constructor(options: ComputeEngineOptions) {
    super(options);
    this.#pageSize = options.pageSize;
    this.#delays = { ...DEFAULT_DELAYS, ...options };
  }

  static start(options: ComputeEngineOptions = {}): Promise<ComputeEngineSimulator> {
    return new ComputeEngineSimulator(options).listen();
  }

  addProject(project: string, setup: ProjectSetup = {}): void {
    this.#catalogue.addProject(project, setup);
  }

  /** The content of a key file for an account that may use this project alone. */
  createKey(project: string, account = 'machines'): string {
    return this.#accounts.createKey(project, account);
  }

  revokeKey(keyFile: string): void {
    this.#accounts.revokeKey(keyFile);
  }

  /** Lets whoever presents this token use the project, directly or through any of its accounts. */
  trustToken(subjectToken: string, project: string): void {
    this.#accounts.trust(subjectToken, project);
  }

  /** A zone's state, to inspect, or to change as somebody else would. */
  zone(project: string, zone: string): SimulatedZone {
    this.#catalogue.checkPlace({ project, zone });
    const key = `${project}/${zone}`;
    const services = {
      catalogue: this.#catalogue,
      timeline: this.timeline,
      delays: this.#delays,
      nextSerial: this.nextSerial,
      balancers: this.balancers(project, zone),
    };
    const state = this.#zones.get(key) ?? new SimulatedZone({ project, zone }, services);
    this.#zones.set(key, state);
    return state;
  }

  get hosts(): Host[] {
    return [...this.#zones].flatMap(([place, zone]) =>
      [...zone.instances.values()].map(({ id, name, status, networkInterfaces }) => ({
        id,
        name,
        providerId: `gce://${place}/${name}`,
        address: networkInterfaces[0]?.networkIP ?? '',
        isRunning: status === 'RUNNING',
      })),
    );
  }

  /** `place` is a region, or a zone in it. */
  balancers(project: string, place: string): SimulatedBalancers {
    const path = `projects/${project}/regions/${place.replace(/-[a-z]$/, '')}`;
    const state =
      this.#regions.get(path) ??
      new SimulatedBalancers(
        path,
        new Operations(path, this.timeline, () => String(this.nextSerial())),
        this.#delays.updateMs,
      );
    this.#regions.set(path, state);
    return state;
  }

  protected override unloggedMethod({ url: { pathname } }: Request): string | undefined {
    if (pathname === '/v1/token') return 'sts.token';
    return pathname.endsWith(':generateAccessToken') ? 'iam.generateAccessToken' : undefined;
  }

  protected answer(request: Request, receive: Receive): Reply {
    let effect: ComputeEngineEffect = {};
    try {
      const token = this.#accounts.answerTokenRequest(request);
      if (token) return json(token.status, token.body);
      const line = `${request.method} ${request.url.pathname}`;
      const route = ROUTES.find(({ pattern }) => pattern.test(line));
      if (!route) {
        throw new GoogleError(501, 'notImplemented', `The simulator does not model ${line}`);
      }
      const caller = this.#accounts.authenticate(request.headers.authorization);
      return json(
        200,
        this.#execute(
          route,
          line,
          request,
          caller,
          (call, resource) => (effect = receive(call, resource)),
        ),
      );
    } catch (error) {
      if (error instanceof GoogleError) {
        return json(error.status, error, effect.refuse?.retryAfterSeconds);
      }
      throw error;
    }
  }

  #execute(
    { method, pattern, handle }: Route,
    line: string,
    request: Request,
    caller: Caller,
    receive: Receive,
  ): object {
    const { project: inPath = caller.project, place = '', name } = pattern.exec(line)?.groups ?? {};
    const project = decodeURIComponent(inPath);
    const body = parseJson(request.body);
    if (body === undefined && request.body !== '') {
      throw new GoogleError(400, 'parseError', 'Invalid JSON payload received.');
    }
    const query = request.url.searchParams;
    const requestId = query.get('requestId') ?? undefined;
    const resource = [name, propertyOf(body, 'name')].find((each) => typeof each === 'string');
    const effect = receive(
      { at: this.timeline.now(), method, resource, caller: caller.email, requestId, body },
      resource,
    );

    this.#catalogue.checkPlace({ project, zone: line.includes('/zones/') ? place : undefined });
    // Images are public here.
    if (caller.project !== project && !method.startsWith('image')) {
      throw new GoogleError(
        403,
        'forbidden',
        `Required 'compute.${method}' permission for 'projects/${project}'`,
      );
    }
    if (effect.refuse) {
      throw new GoogleError(effect.refuse.status, effect.refuse.reason, effect.refuse.message);
    }
    return handle({
      project,
      place,
      name: name ?? '',
      query,
      body,
      options: { ...effect, requestId },
      pageSize: this.#pageSize,
      catalogue: this.#catalogue,
      zone: () => this.zone(project, place),
      zones: () =>
        [...this.#zones].filter(([key]) => key.startsWith(`${project}/`)).map(([, zone]) => zone),
      balancers: () => this.balancers(project, place),
    });
  }
}

function json(status: number, body: object, retryAfterSeconds?: number): Reply {
  const headers = {
    'content-type': 'application/json; charset=UTF-8',
    ...(retryAfterSeconds !== undefined && { 'retry-after': String(retryAfterSeconds) }),
  };
  return { status, headers, body: JSON.stringify(body) };
}
