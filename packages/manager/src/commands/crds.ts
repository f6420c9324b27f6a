import { knownDefinitions } from '../definitions.js';
import { formatObjects, type Format } from '../manifests/write.js';

export interface CrdsFlags {
  readonly plugin?: readonly string[];
  readonly output: Format;
}

export async function crds({ plugin, output }: CrdsFlags): Promise<void> {
  const definitions = await knownDefinitions(plugin);
  process.stdout.write(
    formatObjects(
      definitions.map(({ crd }) => crd),
      output,
    ),
  );
}
