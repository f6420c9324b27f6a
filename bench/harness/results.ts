import type { Stage } from './stage.js';

export interface Result {
  readonly what: string;
  readonly value: number;
  readonly unit: string;
  /** The most that it may be. */
  readonly target?: number;
  /** The stated figure of OpenShift's machine-api-provider-gcp. */
  readonly baseline?: number;
}

/** Gives `work` a new control plane, and takes it down afterwards. */
export type OnStage = <T>(work: (stage: Stage) => Promise<T>) => Promise<T>;

export type Scenario = (onStage: OnStage) => Promise<Result[]>;

export function result(
  what: string,
  value: number,
  unit: string,
  target?: number,
  baseline?: number,
): Result {
  return { what, value, unit, target, baseline };
}

export function printTable(results: readonly Result[]): void {
  const rows = results.map(({ what, value, unit, target, baseline }) => {
    const shown = (figure: number | undefined): string =>
      figure === undefined ? '' : `${rounded(figure)} ${unit}`.trim();
    return [
      what,
      {
        measured: shown(value),
        target: shown(target),
        baseline: shown(baseline),
        missed: target === undefined || value <= target ? '' : 'MISSED',
      },
    ] as const;
  });
  console.table(Object.fromEntries(rows));
}

function rounded(figure: number): number {
  return figure >= 1000 ? Math.round(figure) : Number(figure.toPrecision(3));
}
