import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { copyJson } from './json.js';

const overTheWire = (value) => JSON.parse(JSON.stringify(value));

test('a copy is what would arrive over the wire', () => {
  fc.assert(
    fc.property(
      fc.object({ withDate: true, withMap: true, withNullPrototype: true, withSparseArray: true }),
      (value) => expect(copyJson(value)).toStrictEqual(overTheWire(value)),
    ),
  );
});

test('a key named __proto__ stays a key', () => {
  const text = '{"labels":{"__proto__":{"a":1}}}';
  expect(JSON.stringify(copyJson(JSON.parse(text)))).toBe(text);
});

test('a copy shares no object with its original', () => {
  const original = { list: [{ a: 1 }] };
  copyJson(original).list[0].a = 2;
  expect(original).toEqual({ list: [{ a: 1 }] });
});
