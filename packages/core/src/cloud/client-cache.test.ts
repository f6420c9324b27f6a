import { ClientCache } from './client-cache.js';

const secret = (token) => ({ name: 'key', data: new Map([['token', Buffer.from(token)]]) });

test('the same content gets the same client, and other content another', () => {
  const cache = new ClientCache(() => ({}));
  const client = cache.for(secret('a'));
  expect(cache.for(secret('a'))).toBe(client);
  expect(cache.for(secret('b'))).not.toBe(client);
  expect(cache.for(undefined)).not.toBe(client);
});
