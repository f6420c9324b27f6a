import { unlessRefused, type Accepted } from '@cloud-actuator/core';
import { COMPUTE, type Api, type Started } from './api.js';
import { isMissingResource } from './errors.js';
import { isInstanceName, type Location } from './location.js';
import type { ClientOf, InstanceResource, OperationResource } from './sdk.js';

/** One in-place change to an instance. Each collection is replaced whole, under its fingerprint. */
export type Edit =
  | {
      readonly method: 'setLabels';
      readonly labels: Record<string, string>;
      readonly fingerprint?: string;
    }
  | { readonly method: 'setTags'; readonly tags: InstanceResource['tags'] }
  | { readonly method: 'setMetadata'; readonly metadata: InstanceResource['metadata'] }
  | { readonly method: 'setDeletionProtection'; readonly deletionProtection: boolean };

/** The calls about the instances of one zone. */
export class ZoneApi {
  readonly #api: Api;
  readonly #location: Location;
  readonly #url: string;

  constructor(api: Api, location: Location) {
    this.#api = api;
    this.#location = location;
    this.#url = `${COMPUTE}/projects/${location.project}/zones/${location.zone}`;
  }

  /** A valid instance name holds nothing that is special in a pattern, and no other can match. */
  listInstances(signal: AbortSignal, names?: readonly string[]): Promise<InstanceResource[]> {
    const pattern = names?.filter(isInstanceName).join('|');
    const query = pattern === undefined ? undefined : { filter: `name eq "(${pattern})"` };
    return this.#api.list('instances.list', { url: `${this.#url}/instances`, query }, signal);
  }

  listOperations(filter: string, signal: AbortSignal): Promise<OperationResource[]> {
    return this.#api.list(
      'zoneOperations.list',
      { url: `${this.#url}/operations`, query: { filter } },
      signal,
    );
  }

  getInstance(name: string, signal: AbortSignal): Promise<InstanceResource | undefined> {
    return this.#api.find('instances.get', { url: `${this.#url}/instances/${name}` }, signal);
  }

  getOperation(name: string, signal: AbortSignal): Promise<OperationResource | undefined> {
    return this.#api.find('zoneOperations.get', { url: `${this.#url}/operations/${name}` }, signal);
  }

  async insert(
    instanceResource: InstanceResource,
    requestId: string,
    signal: AbortSignal,
  ): Promise<Accepted> {
    const request = { ...this.#location, instanceResource, requestId };
    return {
      operation: await this.#api.start('instances', 'insert', signal, (client) =>
        client.insert(request),
      ),
    };
  }

  async delete(instance: string, requestId: string, signal: AbortSignal): Promise<Accepted> {
    const request = { ...this.#location, instance, requestId };
    const started = this.#api.start('instances', 'delete', signal, (client) =>
      client.delete(request),
    );
    return { operation: await unlessRefused(started, isMissingResource) };
  }

  async edit(instance: string, edit: Edit, signal: AbortSignal): Promise<Accepted> {
    const request = { ...this.#location, instance };
    return {
      operation: await this.#api.start('instances', edit.method, signal, (client) =>
        sendEdit(client, request, edit),
      ),
    };
  }
}

function sendEdit(
  client: ClientOf<'instances'>,
  request: Location & { instance: string },
  edit: Edit,
): Promise<Started> {
  switch (edit.method) {
    case 'setLabels': {
      const body = { labels: edit.labels, labelFingerprint: edit.fingerprint };
      return client.setLabels({ ...request, instancesSetLabelsRequestResource: body });
    }
    case 'setTags':
      return client.setTags({ ...request, tagsResource: edit.tags });
    case 'setMetadata':
      return client.setMetadata({ ...request, metadataResource: edit.metadata });
    case 'setDeletionProtection': {
      const { instance: resource, ...location } = request;
      return client.setDeletionProtection({
        ...location,
        resource,
        deletionProtection: edit.deletionProtection,
      });
    }
  }
}
