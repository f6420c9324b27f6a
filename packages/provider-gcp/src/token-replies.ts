// The auth library takes any JSON for a token, and keeps one that has no expiry for ever.
import {
  CloudError,
  networkFailure,
  propertyOf,
  unreadableReply,
  type Failure,
} from '@cloud-actuator/core';
import type { googleAuthLibrary } from 'google-gax';
import { z } from 'zod';

export type Transporter = Pick<googleAuthLibrary.AuthClient['transporter'], 'interceptors'>;

const SERVICE = "Google's token service";
const token = z.string().min(1);

/** By the request's path. The same transporter also carries the calls that use the token. */
const GRANTS: readonly (readonly [RegExp, z.ZodType])[] = [
  [/^(\/v1(beta)?)?\/token$/, z.object({ access_token: token })],
  [/:generateAccessToken$/, z.object({ accessToken: token, expireTime: z.string() })],
];

/** OAuth's error, or that of Google's APIs. */
const refusalSchema = z.union([
  z.object({ error: z.string().regex(/^[a-z_]+$/), error_description: z.string() }),
  z.object({ error: z.object({ code: z.number(), message: z.string() }) }),
]);

/** Makes a token request fail as `unavailable` unless Google itself grants or refuses it. */
export function checkTokenReplies({ interceptors }: Transporter): void {
  interceptors.response.add({
    resolved: (response) =>
      grantFor(response)?.safeParse(response.data).error
        ? Promise.reject(noToken(unreadableReply(SERVICE, response.status).failure))
        : Promise.resolve(response),
    rejected: (error) => {
      if (!grantFor(error)) throw error;
      const { response } = error;
      if (!response) throw noToken(networkFailure(error, new AbortController().signal));
      if (refusalSchema.safeParse(response.data).success) throw error;
      throw noToken(unreadableReply(SERVICE, response.status).failure);
    },
  });
}

function grantFor({ config }: { readonly config?: unknown }): z.ZodType | undefined {
  const path = URL.parse(String(propertyOf(config, 'url')))?.pathname ?? '';
  return GRANTS.find(([pattern]) => pattern.test(path))?.[1];
}

/** The call that needed the token was never sent. */
function noToken({ reason, message }: Failure): CloudError {
  return new CloudError({ reason, code: 'NoAccessToken', message, mayHaveTakenEffect: false });
}
