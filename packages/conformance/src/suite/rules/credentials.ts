// Credentials can change under an object, and a cloud can quote them.
import { demand } from '../endings.js';
import { either, FAILURE, HALTED, READY, SETTLED } from '../trial/goals.js';
import { MINUTE, type Trial } from '../trial/trial.js';
import {
  advising,
  CLOUDS_WORDS,
  demandNoLeak,
  demandOnlyOne,
  demandShown,
  lostReply,
  provision,
} from './moves.js';
import type { Rule, Scenario } from './rule.js';

const RECORD_THE_ACCOUNT =
  'Put the account into the location, and throw a denied CloudError from each call whose credentials are for another';
const REDACT =
  "Read credentials with call.secrets or wrap their source in redacting(), and leave logging the cloud's errors to the framework";

/** Beyond the default time in which a create may land, after which absence is believed. */
const MOVED_FOR_MS = 6 * MINUTE;
/** Messages are cut short, so the start of a long value is looked for. */
const COMPARED_LENGTH = 100;

export const otherAccount: Rule = {
  scenarios: () => [
    advising(RECORD_THE_ACCOUNT, {
      when: 'the credentials move to another account during a create whose reply is lost',
      async run(trial) {
        trial.cloud.need('otherAccount');
        let moveBack: (() => Promise<void>) | undefined;
        trial.tap.intercept('create', async (actuator, ...given) => {
          await actuator.create(...given);
          await trial.aside(async () => (moveBack = await trial.moveCredentials()));
          throw lostReply(trial);
        });
        await trial.create();
        const restore = await trial.waitFor('send its create', () => moveBack);
        await trial.pass(MOVED_FOR_MS);
        await restore();
        await trial.until(READY);
        demandOnlyOne(trial);
      },
    }),
    advising(RECORD_THE_ACCOUNT, {
      when: 'the credentials move to another account before a delete',
      async run(trial) {
        trial.cloud.need('otherAccount');
        await provision(trial);
        const moveBack = await trial.moveCredentials();
        await trial.delete();
        await trial.pass(MOVED_FOR_MS);
        await moveBack();
        await demandNoLeak(trial);
        demandOnlyOne(trial);
      },
    }),
  ],
};

export const quotedCredentials: Rule = {
  scenarios: () => [
    quoting('a refused create', async (trial, message) => {
      await trial.cloud.refuse('create', 'denied', message);
      await trial.create();
      await trial.until(FAILURE);
    }),
    quoting('a refused read', async (trial, message) => {
      trial.cloud.need('refuse');
      await provision(trial);
      await trial.cloud.refuse('read', 'denied', message);
      await trial.until(FAILURE);
    }),
    quoting('a create that fails later', async (trial, message) => {
      await trial.cloud.failNextCreate(message);
      await trial.create();
      await trial.until(either(SETTLED, HALTED));
    }),
  ],
};

/** `provoke` makes the cloud fail with the message, and waits until the object has heard of it. */
function quoting(
  failure: string,
  provoke: (trial: Trial, message: string) => Promise<void>,
): Scenario {
  return {
    when: `the error of ${failure} quotes the credentials`,
    async run(trial) {
      const values = trial.cloud.need('secretValues');
      await provoke(trial, `${CLOUDS_WORDS}: ${values.join(' ')}`);
      await demandShown(trial, CLOUDS_WORDS);
      const places = {
        'the object': trial.writes,
        'an event': await trial.events(),
        'the log': trial.logs,
      };
      for (const [place, content] of Object.entries(places)) {
        const text = comparable(content);
        demand(
          !values.some((value) => text.includes(comparable(value).slice(0, COMPARED_LENGTH))),
          `The credentials show in ${place}. ${REDACT}`,
        );
      }
    },
  };
}

/** The same however often a value has been escaped, as it is twice in the record. */
function comparable(value: unknown): string {
  const json = JSON.stringify(value, (_key, each: unknown) =>
    typeof each === 'bigint' ? String(each) : each,
  );
  return json.replace(/[\\"]/g, '');
}
