import {
  ClientCache,
  memoize,
  secretValue,
  type CloudKit,
  type SharedList,
  type Target,
} from '@cloud-actuator/core';
import { Client, type Server } from './client.js';

/** What the Machines of one Secret in one zone share. */
export interface Zone {
  readonly client: Client;
  /** One periodic list serves them all, and wakes those whose server has changed. */
  readonly servers: SharedList<Server>;
}

export class Accounts {
  readonly #zones: ClientCache<(zone: string) => Zone>;

  constructor(endpoint: string, kit: CloudKit) {
    this.#zones = new ClientCache((secret) => {
      const token = secret ? secretValue(secret, 'token').toString().trim() : '';
      return memoize((zone) => {
        const client = new Client(`${endpoint}/zones/${zone}`, token, kit);
        const servers = kit.sharedList(
          async (signal) =>
            new Map((await client.list(signal)).map((server) => [server.name, server])),
        );
        return { client, servers };
      });
    });
  }

  async zoneOf({ secrets, credentialsSecret, location }: Target<string>): Promise<Zone> {
    return this.#zones.for(await secrets.get(credentialsSecret ?? 'acme-credentials'))(location);
  }
}
