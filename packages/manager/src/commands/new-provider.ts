import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { propertyOf } from '@cloud-actuator/core';
import { scaffold } from '../scaffold.js';

export async function newProvider(name: string, folder: string): Promise<void> {
  const files = await scaffold(name);
  const existing = await readdir(folder).catch((error: unknown) => {
    if (propertyOf(error, 'code') === 'ENOENT') return [];
    throw error;
  });
  if (existing.length > 0) {
    throw new Error(`The folder ${folder} is not empty, so nothing was written`);
  }
  for (const [path, content] of files) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), content, { flag: 'wx' });
  }
  console.log(
    `Wrote ${folder}. In it, run:\n\n  npm install\n  npm test\n\nIts README.md says what to change for your cloud.`,
  );
}
