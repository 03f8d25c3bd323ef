import { createHmac } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { verifyWebhook } from '../../src/index.js';
import { sampleEvent } from '../support/events.js';

const event = sampleEvent({ job: { name: 'Résumé 🔥' }, added_later: true });
const body = JSON.stringify(event);

function headersFor(secret: string, secondsAgo = 0) {
  const timestamp = String(Math.floor(Date.now() / 1000) - secondsAgo);
  const digest = createHmac('sha256', secret).update(`${timestamp}.${body}`).digest('hex');
  return { 'X-CronEngine-Timestamp': timestamp, 'x-cronengine-signature': `v1=${digest}` };
}

test('takes text or bytes, plain or fetch headers, and any of several secrets', () => {
  expect(verifyWebhook({ body, headers: headersFor('clé', 290), secret: 'clé' })).toEqual(event);
  const headers = new Headers(headersFor('new'));
  expect(verifyWebhook({ body: Buffer.from(body), headers, secret: ['old', 'new'] })).toEqual(event);
});

test.each([
  ['another secret', { secret: 'other' }, 'does not match'],
  ['a changed body', { body: `${body} ` }, 'does not match'],
  [
    'a short signature',
    { headers: { ...headersFor('s'), 'x-cronengine-signature': 'v1=00' } },
    'does not match',
  ],
  ['no signature', { headers: { 'x-cronengine-timestamp': '1' } }, 'no X-CronEngine-Signature'],
  ['an old request', { headers: headersFor('s', 600) }, 'five minutes'],
  ['a request from the future', { headers: headersFor('s', -3600) }, 'five minutes'],
  ['an empty secret', { headers: headersFor(''), secret: '' }, 'No secret'],
  ['an unset secret', { secret: undefined }, 'No secret'],
  ['a parsed body', { body: event }, 'not parsed JSON'],
])('refuses %s', (_name, changes, message) => {
  expect(() =>
    verifyWebhook({ body, headers: headersFor('s'), secret: 's', ...(changes as object) }),
  ).toThrow(message);
});
