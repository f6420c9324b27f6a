import { PassThrough } from 'node:stream';
import { createLogger } from './logger.js';

test("a line has its ancestors' fields, none of which can replace its level or message", () => {
  const stream = new PassThrough();
  const log = createLogger({ stream }).child({ a: 1, b: 1 }).child({ b: 2, level: 'error' });
  log.debug('Dropped');
  log.info('Kept', { c: 3, message: 'Another' });
  expect(JSON.parse(stream.read())).toEqual({
    timestamp: expect.any(String),
    level: 'info',
    message: 'Kept',
    a: 1,
    b: 2,
    c: 3,
  });
});

test.each(['json', 'text'])('a BigInt or a cycle does not make a %s line throw', (format) => {
  const stream = new PassThrough();
  const cycle = {};
  cycle.self = cycle;
  createLogger({ stream, format }).info('Odd', { big: 7n, cycle });
  expect(String(stream.read())).toMatch(/big.*7.*Circular/);
});
