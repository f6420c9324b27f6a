import { once } from 'node:events';
import { constants } from 'node:os';

const SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;

let shutdown: AbortController | undefined;

/**
 * Aborts when the process is asked to stop. Repeats are ignored, because a terminal and npm each
 * deliver the same Ctrl-C. Until this is called a signal ends the process at once, so call it only
 * where there is something to finish, and every wait after it follows the signal.
 */
export function shutdownSignal(): AbortSignal {
  if (!shutdown) {
    shutdown = new AbortController();
    for (const signal of SIGNALS) process.on(signal, () => shutdown?.abort());
  }
  return shutdown.signal;
}

/** The kernel drops a signal that a container's first process has no handler for. */
export function exitOnSignalsAsInit(): void {
  if (process.pid !== 1) return;
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      if (!shutdown) process.exit(128 + constants.signals[signal]);
    });
  }
}

export async function whenAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}
