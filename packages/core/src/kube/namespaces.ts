import { refusedWith, type KubeApi } from './api.js';
import { namespaceType } from './built-in-types.js';

/** Read live. `undefined` if we may not read the namespace. */
export async function isNamespaceTerminating(
  kube: KubeApi,
  name: string,
  signal: AbortSignal,
): Promise<boolean | undefined> {
  try {
    const { metadata } = await kube.get(namespaceType, { name }, { signal });
    return metadata.deletionTimestamp !== undefined;
  } catch (error) {
    if (refusedWith(error, 403)) return undefined;
    if (refusedWith(error, 404)) return false;
    throw error;
  }
}
