// One file, so that its tests run one after another and each has every core.
import { withMutant } from './mutant.js';
import { MUTATIONS } from './mutations.js';
import { report, simulate } from './simulate.js';

const SEEDS = 200;
const PATIENCE_MS = 10 * 60_000;

/** Some mechanisms matter only in a rare run. */
const MOST_SEEDS = 2000;

/**
 * Tries the seed that is known to break the rule. A change to the product can change every run, so
 * the search then goes on from seed 1, past seeds that break other rules.
 */
async function rulesBrokenUntil({ rule, seed }, packages) {
  const rulesIn = ({ failures }) => failures.map((failure) => failure.rule);
  const broken = rulesIn(await report(`--seed ${seed}`, packages));
  for (let done = 0; done < MOST_SEEDS && !broken.includes(rule);) {
    const result = await report(`--from ${done + 1} --count ${MOST_SEEDS - done} --bail`, packages);
    broken.push(...rulesIn(result));
    done += result.seeds;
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
    expect(counts.length).toBeGreaterThan(55);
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
  const gate = MUTATIONS.find(({ without }) => without === 'the gate on relatives').edits;

  test.each(MUTATIONS)(
    'without $without, it breaks $rule',
    async (mutation) => {
      const search = (packages) => rulesBrokenUntil(mutation, packages);
      expect(await withMutant(mutation.edits, search)).toContain(mutation.rule);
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
    await expect(
      withMutant([{ ...gate[0], from: 'no such code' }], () => undefined),
    ).rejects.toThrow('The mutation no longer applies');
  });
});

test.each([
  ['--count many', '--count must be a whole number above 0, not "many"'],
  ['--seed 1 --count 2', '--seed runs one seed'],
  ['--sed 1', "Unknown option '--sed'"],
])('%s is wrong usage', async (args, message) => {
  expect(await simulate(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
