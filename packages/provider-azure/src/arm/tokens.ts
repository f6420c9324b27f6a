import type { TokenCredential, TokenCredentialOptions } from '@azure/identity';
import { CloudError, parseJson, unreadableReply, type CloudKit } from '@cloud-actuator/core';
import { z } from 'zod';
import type { Cloud } from './clouds.js';
import type { Identity } from './credentials.js';
import { tokenFailure } from './errors.js';

type Policy = NonNullable<TokenCredentialOptions['additionalPolicies']>[number];

const grantSchema = z.object({ access_token: z.string().min(1) });
const refusalSchema = z.object({
  error: z.string(),
  error_description: z.string().includes('AADSTS'),
});

/** Fails a token request as the network would, unless Entra ID itself grants or refuses it. */
const ONLY_ENTRAS_REPLIES: Policy = {
  position: 'perCall',
  policy: {
    name: 'onlyEntrasReplies',
    async sendRequest(request, next) {
      const response = await next(request);
      const schema = response.status < 300 ? grantSchema : refusalSchema;
      if (
        request.method === 'POST' &&
        schema.safeParse(parseJson(response.bodyAsText ?? '')).error
      ) {
        throw unreadableReply('Entra ID', response.status);
      }
      return response;
    },
  },
};

/** A source of tokens whose failures are classified. */
export async function credentialFor(
  identity: Identity,
  cloud: Cloud,
  kit: CloudKit,
): Promise<TokenCredential> {
  const credential = await sdkCredential(identity, cloud, kit);
  return {
    getToken: async (scopes, options) => {
      // The SDK would bury the reason why a file is refused.
      if (identity.type === 'federated') await kit.readTokenFile(identity.tokenFile);
      return credential.getToken(scopes, options).catch((error: unknown) => {
        throw new CloudError(tokenFailure(error));
      });
    },
  };
}

async function sdkCredential(
  identity: Identity,
  { authorityHost, tlsOptions }: Cloud,
  kit: CloudKit,
): Promise<TokenCredential> {
  const sdk = await import('@azure/identity');
  // Instance discovery would call the public cloud, whatever the authority.
  const options = {
    authorityHost,
    tlsOptions,
    disableInstanceDiscovery: true,
    retryOptions: { maxRetries: 0 },
    additionalPolicies: [ONLY_ENTRAS_REPLIES],
  };
  switch (identity.type) {
    case 'secret':
      return new sdk.ClientSecretCredential(
        identity.tenantId,
        identity.clientId,
        identity.secret,
        options,
      );
    case 'certificate':
      return new sdk.ClientCertificateCredential(
        identity.tenantId,
        identity.clientId,
        { certificate: identity.pem },
        options,
      );
    case 'federated':
      // WorkloadIdentityCredential would read the file itself, wherever it lies.
      return new sdk.ClientAssertionCredential(
        identity.tenantId,
        identity.clientId,
        () => kit.readTokenFile(identity.tokenFile),
        options,
      );
    case 'managed':
      return new sdk.ManagedIdentityCredential({ clientId: identity.clientId });
  }
}
