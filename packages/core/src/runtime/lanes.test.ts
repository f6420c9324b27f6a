import { Lanes } from './lanes.js';

/** A key's lane is its first letter. */
function add(lanes, keys, priority = 'change') {
  for (const key of keys.split(' ')) lanes.add(key, priority, ([lane]) => lane);
}

function drain(lanes) {
  const keys = [];
  for (let key = lanes.take(); key !== undefined; key = lanes.take()) keys.push(key);
  return keys.join(' ');
}

test('lanes take turns, and each keeps its order', () => {
  const lanes = new Lanes(Infinity);
  add(lanes, 'a1 a2 a3 b1 b2 c1');
  expect(drain(lanes)).toBe('a1 b1 c1 a2 b2 a3');
});

test('urgency goes before turns, and a key only ever moves up', () => {
  const lanes = new Lanes(Infinity);
  add(lanes, 'a1 a2', 'resync');
  add(lanes, 'b1', 'followUp');
  add(lanes, 'c1 a2');
  add(lanes, 'c1', 'resync');
  expect(drain(lanes)).toBe('c1 a2 b1 a1');
});

test('a lane that holds every worker leaves another its share, and then shrinks to its own', () => {
  const lanes = new Lanes(4);
  add(lanes, 'a1 a2 a3 a4 a5');
  expect(drain(lanes)).toBe('a1 a2 a3 a4');
  add(lanes, 'b1 b2 b3');
  expect(drain(lanes)).toBe('b1 b2');
  lanes.finish('a1');
  lanes.finish('a2');
  expect(drain(lanes)).toBe('');
  lanes.finish('b1');
  expect(drain(lanes)).toBe('a5 b3');
});

test('with more lanes than workers, each still gets one, up to twice the limit', () => {
  const lanes = new Lanes(2);
  add(lanes, 'a1 a2 a3');
  expect(drain(lanes)).toBe('a1 a2');
  add(lanes, 'b1 b2 c1 d1');
  expect(drain(lanes)).toBe('b1 c1');
  lanes.finish('b1');
  expect(drain(lanes)).toBe('d1');
  lanes.finish('c1');
  expect(drain(lanes)).toBe('b2');
});
