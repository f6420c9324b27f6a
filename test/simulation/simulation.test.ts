// One file, so that its tests run one after another and each has every core.
import { withMutant } from './mutant.js';
import { report, simulate } from './simulate.js';

const SEEDS = 200;
const PATIENCE_MS = 10 * 60_000;

/** A mutant may break other rules first, so the seeds go on until this one breaks or none is left. */
async function rulesBrokenUntil(rule, packages) {
  const broken = [];
  for (let done = 0; done < SEEDS && !broken.includes(rule);) {
    const args = `--from ${done + 1} --count ${SEEDS - done} --bail`;
    const { seeds, failures } = await report(args, packages);
    broken.push(...failures.map((failure) => failure.rule));
    done += seeds;
  }
  return broken;
}

describe(`the first ${SEEDS} seeds`, () => {
  let result;
  beforeAll(async () => (result = await report(`--count ${SEEDS}`)), PATIENCE_MS);

  test('break no rule (replay one with: npm run simulate -- --seed N)', () => {
    expect(result.failures).toEqual([]);
    expect(result.seeds).toBe(SEEDS);
  });

  test('meet every kind of fault several times', () => {
    const counts = Object.entries(result.fired);
    expect(counts.length).toBeGreaterThan(40);
    expect(counts.filter(([, count]) => count < 5)).toEqual([]);
  });

  test('all differ', () => {
    expect(new Set(Object.values(result.digests)).size).toBe(SEEDS);
  });

  test('give the same traces in another process, after other seeds or none', async () => {
    const { digests } = await report('--from 101 --count 8 --workers 1');
    expect(Object.keys(digests)).toHaveLength(8);
    expect(result.digests).toMatchObject(digests);
  });
});

describe('the simulation has teeth', () => {
  const storedAttempt = {
    file: 'actuation/pass/mutations.js',
    from: 'context.storeNow(record)',
    to: 'context.storeNow({ ...record, attempt: undefined })',
  };
  const gate = {
    file: 'actuation/decision/gate.js',
    from: 'relativesGate(move, facts.relatives) ?? ',
    to: '',
  };
  const kindsGates = { file: 'actuation/decision/gate.js', from: ' ?? facts.objection', to: '' };
  const createInFlight = {
    file: 'actuation/decision/decide-deleting.js',
    from: 'mayLand(facts) || sight.arriving',
    to: 'false',
  };
  const freshList = {
    file: 'cloud/answers.js',
    from: ' && listing.askedAt > since',
    to: '',
  };
  const cloudsWords = {
    file: 'actuation/decision/decide-live.js',
    from: 'sight.cause ?? LOST',
    to: 'LOST',
  };
  const idleInterval = {
    file: 'cloud/shared-list.js',
    from: '!reader.isEager()',
    to: 'false',
  };

  test.each([
    ['the stored attempt', 'never two', storedAttempt],
    ['the gate on relatives', 'never while busy', gate],
    ["the kind's gates", 'orderly deletion', kindsGates],
    ['the wait for a create in flight', 'never leaked', createInFlight],
    ['the age check of a shared list', 'never while busy', freshList],
    ["the cloud's words for a loss", 'never silent', cloudsWords],
    ['the slowing of an idle list', 'never idle work', idleInterval],
  ])(
    'without %s, it breaks %s',
    async (_what, rule, mutation) => {
      expect(await withMutant(mutation, (packages) => rulesBrokenUntil(rule, packages))).toContain(
        rule,
      );
    },
    PATIENCE_MS,
  );

  test('a failing seed prints its trace, and the command that prints the same again', async () => {
    await withMutant(gate, async (packages) => {
      const failed = await simulate(`--count ${SEEDS} --bail --workers 1`, packages);
      const [, args] = /Replay it: npm run simulate -- (.*)/.exec(failed.stdout);
      const replayed = await simulate(args, packages);

      const withoutTotal = ({ stdout }) => stdout.replace(/\d+ passed, 1 failed\n$/, '');
      expect([failed.code, replayed.code]).toEqual([1, 1]);
      expect(failed.stdout).toMatch(/sends .*\n.*BROKEN +never while busy/);
      expect(withoutTotal(replayed)).toBe(withoutTotal(failed));
    });
  });

  test('a mutation that no longer applies is an error', async () => {
    await expect(withMutant({ ...gate, from: 'no such code' }, () => undefined)).rejects.toThrow(
      'The mutation no longer applies',
    );
  });
});

test.each([
  ['--count many', '--count must be a whole number above 0, not "many"'],
  ['--seed 1 --count 2', '--seed runs one seed'],
  ['--sed 1', "Unknown option '--sed'"],
])('%s is wrong usage', async (args, message) => {
  expect(await simulate(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
