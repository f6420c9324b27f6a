// A crash, a lost reply or a slow read creates no second resource.
import { demand } from '../endings.js';
import { READY, SETTLED } from '../trial/goals.js';
import { deleteCleanly, demandOnlyOne, endOfCreate, loseReply, provision } from './moves.js';
import type { Rule } from './rule.js';

export const repeatedCreate: Rule = {
  scenarios: () => [
    {
      when: 'one attempt is sent twice',
      async run(trial) {
        trial.tap.intercept('create', async (actuator, target, spec, attempt) => {
          await actuator.create(target, spec, attempt);
          await trial.aside(() => trial.cloud.audit());
          return actuator.create(target, spec, { ...attempt, isResend: true });
        });
        await provision(trial);
      },
    },
  ],
};

export const lostReply: Rule = {
  scenarios: () => [
    {
      when: 'the replies to a create and a delete are lost',
      async run(trial) {
        loseReply(trial, 'create');
        await provision(trial);
        loseReply(trial, 'delete');
        await deleteCleanly(trial);
      },
    },
    {
      when: 'the connection of a create is cut after the cloud has taken it',
      async run(trial) {
        await trial.cloud.cutNextCreate();
        await trial.create();
        const { failure } = await endOfCreate(trial);
        demand(
          failure?.mayHaveTakenEffect !== false,
          'create said that it had no effect, but it made a resource. A cut connection is not a refusal',
        );
        await trial.until(READY);
        demandOnlyOne(trial);
      },
    },
    {
      when: 'the reply to an update is lost',
      async run(trial) {
        await provision(trial);
        loseReply(trial, 'update');
        await trial.edit();
        await trial.until(SETTLED);
        demandOnlyOne(trial);
      },
    },
  ],
};

export const crashAfterEachStep: Rule = {
  *scenarios() {
    // It ends with the first life in which no stage has as many steps.
    let lastStepReached = 0;
    for (let step = 1; step === lastStepReached + 1; step++) {
      yield {
        when: `the manager crashes after step ${step} of each of create, update and delete`,
        async run(trial) {
          trial.crashAfter(step);
          await trial.create();
          await trial.until(SETTLED);
          if (trial.canEdit) {
            trial.crashAfter(step);
            await trial.edit();
            await trial.until(SETTLED);
          }
          trial.crashAfter(step);
          await deleteCleanly(trial);
          demandOnlyOne(trial);
          if (trial.crashes > 0) lastStepReached = step;
        },
      };
    }
  },
};

export const lateVisibility: Rule = {
  scenarios: () => [
    {
      when: 'a new resource shows in no read for a while',
      async run(trial) {
        await trial.cloud.delayVisibility();
        await provision(trial);
      },
    },
    {
      when: 'the reply to a create is lost, and its resource shows in no read for a while',
      async run(trial) {
        await trial.cloud.delayVisibility();
        loseReply(trial, 'create');
        await provision(trial);
      },
    },
  ],
};
