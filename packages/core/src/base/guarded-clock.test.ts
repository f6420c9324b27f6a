import { systemClock } from './clock.js';
import { guardedClock } from './guarded-clock.js';

test.each([
  ['throws', () => null.field],
  ['rejects', async () => null.field],
])('a timer that %s is logged with its stack', async (_, callback) => {
  const logged = await new Promise((resolve) => {
    const log = { error: (_message, fields) => resolve(fields) };
    guardedClock(systemClock, log).after(0, callback);
  });
  expect(logged.stack).toMatch(/^TypeError: .*\n\s+at /);
});
