import { jest } from '@jest/globals';
import { systemClock } from '../base/clock.js';
import { paced } from './watches.js';

beforeEach(() => jest.useFakeTimers({ now: 0 }));

function setUp(gaps) {
  const rig = { wakes: [] };
  const watch = (wake) => {
    rig.change = wake;
    return () => undefined;
  };
  const record = (key) => rig.wakes.push(`${key} at ${Date.now()}`);
  rig.cancel = paced(systemClock, (key) => gaps[key], [watch])(record);
  return rig;
}

test('the first change wakes at once, and all within the gap wake once at its end', () => {
  const { change, wakes } = setUp({ large: 1000, small: 0 });
  for (const key of ['large', 'large', 'small', 'large', 'small']) change(key);
  jest.runAllTimers();
  expect(wakes).toEqual(['large at 0', 'small at 0', 'small at 0', 'large at 1000']);
});

test('cancelling leaves no timer', () => {
  const { change, cancel } = setUp({ large: 1000 });
  change('large');
  cancel();
  expect(jest.getTimerCount()).toBe(0);
});
