import { refusal, secretValue, type Secrets } from '@cloud-actuator/core';

const DEFAULT_SECRET = 'worker-user-data';
const KEY = 'userData';

/** The Secret that `readUserData` reads. */
export function userDataSecretName(named: string | undefined): string {
  return named ?? DEFAULT_SECRET;
}

/**
 * The user data, byte for byte. A Secret that the spec names must exist, and the default one need
 * not. `problemWith` says what is wrong with data that the cloud cannot take.
 */
export async function readUserData(
  secrets: Secrets,
  named: string | undefined,
  problemWith: (data: Buffer) => string | undefined,
): Promise<Buffer> {
  const secret = await (named === undefined ? secrets.find(DEFAULT_SECRET) : secrets.get(named));
  if (!secret) return Buffer.alloc(0);
  const data = secretValue(secret, KEY);
  const problem = problemWith(data);
  if (problem === undefined) return data;
  // Not `invalid`, because mending the Secret is enough.
  throw refusal(
    'unavailable',
    'UnusableUserData',
    `Key ${KEY} of Secret ${secret.name} ${problem}`,
  );
}
