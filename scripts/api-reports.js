// Compares each library's built entry point with its report in api/, or with --update rewrites it.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';
import { libraries, ROOT } from './packages.js';

const { update } = parseArgs({ options: { update: { type: 'boolean', default: false } } }).values;
const configFile = join(ROOT, 'api-extractor.json');

function extract(folder) {
  const config = ExtractorConfig.prepare({
    configObject: { ...ExtractorConfig.loadFile(configFile), projectFolder: folder },
    configObjectFullPath: configFile,
    packageJsonFullPath: join(folder, 'package.json'),
  });
  mkdirSync(config.reportFolder, { recursive: true });
  return Extractor.invoke(config, {
    localBuild: update,
    printApiReportDiff: !update,
    messageCallback: (message) => {
      message.handled = message.logLevel === 'info';
    },
  });
}

for (const { folder, manifest } of libraries) {
  const { succeeded, apiReportChanged } = extract(folder);
  if (succeeded) continue;
  process.exitCode = 1;
  console.error(
    apiReportChanged && !update
      ? `The API of ${manifest.name} differs from its report. If that is meant, run: npm run api`
      : `The API of ${manifest.name} has the problems above.`,
  );
}
