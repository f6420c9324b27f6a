// A settled object costs no writes.
import { demand } from '../endings.js';
import { SETTLED } from '../trial/goals.js';
import { MINUTE, SECOND, type Trial } from '../trial/trial.js';
import { provision } from './moves.js';
import type { Rule } from './rule.js';

/** Takes in the resync of every object. */
const QUIET_MS = 11 * MINUTE;

export const emptyDiffAfterApply: Rule = {
  scenarios: () => [
    {
      when: 'the object has been created',
      async run(trial) {
        await provision(trial);
        await demandRest(trial);
      },
    },
    {
      when: 'the object has been edited',
      async run(trial) {
        await provision(trial);
        await trial.until(SETTLED);
        const earlier = trial.tap.mutations.length;
        await trial.edit();
        await demandRest(trial);
        demand(trial.tap.mutations.length > earlier, 'The edit never reached the cloud');
      },
    },
  ],
};

async function demandRest(trial: Trial): Promise<void> {
  await trial.until(SETTLED);
  await trial.pass(5 * SECOND); // Other controllers may have something to add.
  const [mutations, writes] = [trial.tap.mutations.length, trial.writes.length];
  await trial.pass(QUIET_MS);
  trial.crash();
  await trial.until(SETTLED);

  const [call] = trial.tap.mutations.slice(mutations);
  demand(!call, `The settled resource got a call to ${call?.method ?? ''}`);
  demand(
    trial.writes.length === writes,
    `The settled object was written ${trial.writes.length - writes} more times`,
  );
}
