import type { ManagerOptions } from '@cloud-actuator/core';
import { inspect } from '../definitions.js';
import type { Manifest } from '../manifests/read.js';
import { describeRemark, Validator } from './validator.js';

export async function openValidator(options: ManagerOptions): Promise<Validator> {
  return new Validator((await inspect(options)).definitions);
}

/** For commands that act on manifests, where no API server stands between. Throws the first error. */
export function requireValid(validator: Validator, manifests: readonly Manifest[]): void {
  const error = manifests
    .flatMap((manifest) => validator.check(manifest))
    .find(({ severity }) => severity === 'error');
  if (error) throw new Error(describeRemark(error).replace(' error:', ''));
}
