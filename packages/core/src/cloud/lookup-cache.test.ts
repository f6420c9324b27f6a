import { LookupCache } from './lookup-cache.js';

test.each([-3_600_000, 3_600_000])(
  'an answer is kept for its time though the wall clock steps by %i ms',
  async (stepMs) => {
    let [elapsedMs, offsetMs, lookups] = [0, 0, 0];
    const cache = new LookupCache(1000, {
      now: () => elapsedMs + offsetMs,
      monotonic: () => elapsedMs,
    });
    const ask = () => cache.get('image', async () => ++lookups);
    await ask();
    [elapsedMs, offsetMs] = [999, stepMs];
    expect(await ask()).toBe(1);
    elapsedMs = 1000;
    expect(await ask()).toBe(2);
  },
);
