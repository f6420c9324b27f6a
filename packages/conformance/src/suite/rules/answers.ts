// Only a well-formed, complete answer from the cloud proves anything.
import type { Failure } from '@cloud-actuator/core';
import { demand } from '../endings.js';
import { FAILURE, failureIn, MISSING, READY } from '../trial/goals.js';
import { MINUTE, type Trial } from '../trial/trial.js';
import { classified } from '../trial/wording.js';
import {
  advising,
  demandNoLeak,
  demandOnlyOne,
  directRead,
  endOfCreate,
  provision,
} from './moves.js';
import type { Rule, Scenario } from './rule.js';

const CHECK_THE_SHAPE =
  'Check that each answer has the shape of its call, and throw unreadableReply() if it does not';

/** A settled resource is read at least once a minute, and its list may fail twice unnoticed. */
const NOTICED_WITHIN_MS = 5 * MINUTE;

const pageScenarios: readonly Scenario[] = [
  {
    when: "reads get a proxy's page",
    async run(trial) {
      trial.cloud.need('answerWithPage');
      await provision(trial);
      const lift = await trial.cloud.answerWithPage('read');
      demandUnreadable('observe', await failureOfReads(trial, 'the page'));
      await lift();
      await trial.until(READY);
      demandOnlyOne(trial);
    },
  },
  {
    when: "a direct read gets a proxy's page",
    async run(trial) {
      trial.cloud.need('answerWithPage');
      await provision(trial);
      await trial.cloud.answerWithPage('read');
      const answer = await directRead(trial);
      demand(answer === 'a failure', `With read.direct, observe answered ${answer}`);
    },
  },
  {
    when: "creates get a proxy's page",
    async run(trial) {
      const lift = await trial.cloud.answerWithPage('create');
      await trial.create();
      const { failure } = await endOfCreate(trial);
      demandUnreadable('create', failure);
      demand(
        failure.mayHaveTakenEffect !== false,
        'create said that it had no effect, but the request may have reached the cloud',
      );
      await lift();
      await trial.until(READY);
      demandOnlyOne(trial);
    },
  },
  {
    when: "deletes get a proxy's page",
    async run(trial) {
      trial.cloud.need('answerWithPage');
      await provision(trial);
      const lift = await trial.cloud.answerWithPage('delete');
      await trial.delete();
      const { failure } = await trial.waitFor('hear the end of its delete', () =>
        trial.tap.callsTo('delete').find(({ isOver }) => isOver),
      );
      demandUnreadable('delete', failure);
      await lift();
      await demandNoLeak(trial);
    },
  },
];

export const unreadableReply: Rule = {
  scenarios: () => pageScenarios.map((scenario) => advising(CHECK_THE_SHAPE, scenario)),
};

export const endlessList: Rule = {
  scenarios: () => [
    advising('Read each list with allPages, which throws when a list does not end', {
      when: 'each list repeats its page token',
      async run(trial) {
        trial.cloud.need('repeatPageToken');
        await provision(trial);
        const lift = await trial.cloud.repeatPageToken();
        await failureOfReads(trial, 'a part of the list');
        await lift();
        await trial.until(READY);
        demandOnlyOne(trial);
      },
    }),
  ],
};

/** Waits for the object to show that its resource cannot be read. `what` is what the reads get. */
function failureOfReads(trial: Trial, what: string): Promise<Failure> {
  const [earlier, start] = [trial.outcomes.length, trial.clock.now()];
  return trial.waitFor(FAILURE.wanted, () => {
    const outcomes = trial.outcomes.slice(earlier);
    demand(!outcomes.some(MISSING.isMet), `observe took ${what} for absence`);
    demand(trial.missedDeadlines === 0, 'A read went on until its deadline');
    demand(trial.clock.now() - start < NOTICED_WITHIN_MS, `observe took ${what} for an answer`);
    return outcomes.map(failureIn).find((failure) => failure !== undefined);
  });
}

function demandUnreadable(method: string, failure: Failure | undefined): asserts failure {
  demand(failure !== undefined, `${method} took the page for the cloud's acceptance`);
  // An error that is no CloudError is shown to users as a bug in the provider.
  demand(
    failure.reason === 'unavailable' && failure.code !== 'UnexpectedError',
    `${method} must throw a CloudError with the reason unavailable, but it threw ${classified(failure)}`,
  );
}
