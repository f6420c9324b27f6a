import { setFlagsFromString } from 'node:v8';

/** On a host with memory to spare, V8 lets the heap grow to four times what is live. */
const HEAP_GROWTH_PERCENT = 30;

/** For the command only: a program that embeds the manager owns its process. Node's own flag wins. */
export function keepHeapSmall(): void {
  if (process.execArgv.some((flag) => /^--heap[-_]growing[-_]percent/.test(flag))) return;
  setFlagsFromString(`--heap-growing-percent=${HEAP_GROWTH_PERCENT}`);
}
