import type { protos } from '@google-cloud/compute';
// The package's entry point would load a hundred other clients, at five times the cost.
import { InstanceGroupsClient } from '@google-cloud/compute/build/src/v1/instance_groups_client.js';
import { InstancesClient } from '@google-cloud/compute/build/src/v1/instances_client.js';
import { RegionBackendServicesClient } from '@google-cloud/compute/build/src/v1/region_backend_services_client.js';
import { TargetPoolsClient } from '@google-cloud/compute/build/src/v1/target_pools_client.js';
import { atEndpoint, type Auth, type CallScope } from './auth.js';
import { gaxFor } from './protos.js';
import { OPERATION } from './replies.js';

export type InstanceResource = protos.google.cloud.compute.v1.IInstance;
export type OperationResource = protos.google.cloud.compute.v1.IOperation;
export type BackendServiceResource = protos.google.cloud.compute.v1.IBackendService;

const CLIENTS = {
  instances: InstancesClient,
  instanceGroups: InstanceGroupsClient,
  targetPools: TargetPoolsClient,
  regionBackendServices: RegionBackendServicesClient,
};

export type Service = keyof typeof CLIENTS;
export type ClientOf<S extends Service> = InstanceType<(typeof CLIENTS)[S]>;

export interface RawRead {
  readonly url: string;
  readonly query?: Readonly<Record<string, string>>;
  /** A few reads are POSTs. */
  readonly body?: object;
}

/** The official clients of one account. */
export class Sdk {
  readonly #auth: Auth;
  readonly #endpoint: URL | undefined;
  readonly #clients: Partial<Record<Service, ClientOf<Service>>> = {};

  constructor(auth: Auth, endpoint: URL | undefined) {
    this.#auth = auth;
    this.#endpoint = endpoint;
  }

  /** Mutations go through the typed clients. Each is built on first use. */
  mutate<S extends Service, T>(
    service: S,
    signal: AbortSignal,
    request: (client: ClientOf<S>) => Promise<T>,
  ): Promise<T> {
    return this.#auth.run({ signal, answer: OPERATION }, () => {
      const Client = CLIENTS[service];
      const options = { auth: this.#auth, ...(this.#endpoint && addressOf(this.#endpoint)) };
      return request(
        (this.#clients[service] ??= new Client(
          options,
          gaxFor(Client.name.replace(/Client$/, '')),
        )) as ClientOf<S>,
      );
    });
  }

  /**
   * Reads take the JSON as it comes. The typed client needs ten times the CPU for a list, drops
   * states that are newer than itself, and rejects an operation whose errors hold a null.
   */
  async read<T>({ url, query, body }: RawRead, scope: CallScope): Promise<T> {
    const address = `${atEndpoint(url, this.#endpoint)}?${new URLSearchParams(query).toString()}`;
    const options = { method: body ? 'POST' : 'GET', data: body };
    return (await this.#auth.run(scope, () => this.#auth.fetch<T>(address, options))).data;
  }
}

function addressOf({ protocol, hostname, port }: URL): {
  apiEndpoint: string;
  protocol: string;
  port: number;
} {
  const defaultPort = protocol === 'https:' ? 443 : 80;
  return {
    apiEndpoint: hostname,
    protocol: protocol.replace(':', ''),
    port: port === '' ? defaultPort : Number(port),
  };
}
