import {
  ClientCache,
  memoize,
  redacting,
  type Call,
  type CloudKit,
  type CredentialSource,
  type LookupCache,
  type Target,
} from '@cloud-actuator/core';
import type { Capacity } from '@cloud-actuator/machine-api';
import { Api, type ApiOptions } from './api.js';
import { describeCapacity } from './capacity.js';
import { readCredentials, type Credentials } from './credentials.js';
import { Instances } from './instances.js';
import type { Location } from './location.js';
import { Lookups } from './lookups.js';

const ACCOUNT_KEPT_MS = 60 * 60_000;
const TYPES_KEPT_MS = 24 * 60 * 60_000;

/** All that is shared between the Machines of one Secret in one region. */
export class Region {
  readonly api: Api;
  readonly instances: Instances;
  readonly lookups: Lookups;
  readonly #account: LookupCache<string | undefined>;
  readonly #capacities: LookupCache<Capacity>;

  constructor(credentials: Credentials, name: string, options: ApiOptions, kit: CloudKit) {
    this.api = new Api(credentials, name, options, kit);
    this.instances = new Instances(this.api, name, kit);
    this.lookups = new Lookups(this.api, kit);
    this.#account = kit.lookupCache(ACCOUNT_KEPT_MS);
    this.#capacities = kit.lookupCache(TYPES_KEPT_MS);
  }

  capacity(instanceType: string, signal: AbortSignal): Promise<Capacity> {
    return this.#capacities.get(instanceType, () =>
      describeCapacity(this.api, instanceType, signal),
    );
  }

  account(signal: AbortSignal): Promise<string | undefined> {
    return this.#account.get('account', async () => {
      const { Account } = await this.api.call('GetCallerIdentity', signal, ({ sts }, options) =>
        sts.getCallerIdentity({}, options),
      );
      return Account;
    });
  }
}

export class Accounts {
  readonly #regions: ClientCache<(region: string) => Region>;
  readonly #source: CredentialSource;

  constructor(options: ApiOptions, source: CredentialSource, kit: CloudKit) {
    this.#source = redacting(source);
    this.#regions = new ClientCache((secret) => {
      const credentials: Credentials = secret
        ? readCredentials(secret, kit.allowsAmbientCredentials)
        : { type: 'ambient' };
      return memoize((region: string) => new Region(credentials, region, options, kit));
    });
  }

  async region(call: Call, name: string): Promise<Region> {
    return this.#regions.for(await this.#source(call))(name);
  }

  regionFor(target: Target<Location>): Promise<Region> {
    return this.region(target, target.location.region);
  }
}
