import { LRUCache } from 'lru-cache';
import { digest } from '../base/random.js';
import type { Secret } from '../runtime/secret-store.js';

/** Far above real use. It only keeps made-up names in specs from filling memory. */
const MOST_MEMOIZED = 1000;

const MOST_RECOGNISED = 100;

/**
 * One client for each content of a Secret. A rotated Secret gets a new client on its next use, and
 * the old client goes once a hundred newer ones have been made.
 */
export class ClientCache<Client extends object> {
  readonly #clients = new WeakMap<object, Client>();
  /** For a `CredentialSource` that gives the same content as a new object each time. */
  readonly #byContent = new LRUCache<string, Client>({ max: MOST_RECOGNISED });
  readonly #build: (secret: Secret | undefined) => Client;

  /** `build` throws a `CloudError` for a malformed Secret, and never quotes its values. */
  constructor(build: (secret: Secret | undefined) => Client) {
    this.#build = build;
  }

  /** No Secret stands for the manager's own identity. See `CloudKit.credentialsFor`. */
  for(secret: Secret | undefined): Client {
    const client = this.#clients.get(secret ?? this) ?? this.#recognise(secret);
    this.#clients.set(secret ?? this, client);
    return client;
  }

  #recognise(secret: Secret | undefined): Client {
    const values = [...(secret?.data ?? [])].flatMap(([key, value]) => [
      key,
      value.toString('base64'),
    ]);
    const content = digest(secret?.name ?? '', ...values);
    const client = this.#byContent.get(content) ?? this.#build(secret);
    this.#byContent.set(content, client);
    return client;
  }
}

/** One of something for each place, such as a client for each region. A place is any JSON. */
export function memoize<Place, T extends object>(build: (place: Place) => T): (place: Place) => T {
  const built = new LRUCache<string, T>({ max: MOST_MEMOIZED });
  return (place) => {
    const key = JSON.stringify(place);
    const result = built.get(key) ?? build(place);
    built.set(key, result);
    return result;
  };
}
