import { expect, test } from '@jest/globals';
import { eventTypes } from '../../src/contract/event.js';
import { createMask } from '../../src/providers/mask.js';
import { sampleEvent } from '../support/events.js';
import { senderOf } from './chat/channels.js';
import { outcomeOf, refusalOf, storedOf } from './describing.js';
import { failed, recovered } from './digest/digesting.js';

const url = 'https://ntfy.sh/s3cret';

test.each([
  [{ url: ` ${url}/\n`, token: '' }, { url }],
  [{ url: `${url}/json?poll=1#a` }, { url }],
  [{ url: 'https://ntfy.sh/json' }, { url: 'https://ntfy.sh/json' }],
  [
    { url, token: ' Bearer tk_a ' },
    { url, token: 'tk_a' },
  ],
])('%j is stored in one form', (pasted, stored) => {
  expect(storedOf('ntfy', pasted)).toEqual(stored);
});

test.each([
  [{ url: 'https://ntfy.sh/' }, /does not end in one topic/],
  [{ url: `${url},other` }, /does not end in one topic/],
  [{ url: 'ntfy.sh/s3cret', token: 'a' }, /not an https:\/\/ URL; paste the topic's URL/],
  [{ url: `${url}?auth=s3cret` }, /belongs in token/],
  [{ token: 's3cret\r\nHost: a' }, /^token: must be an access token/],
  [{ url: 'https://me:s3cret@ntfy.sh/a', token: 's3cret' }, /only one of them/],
])('%j is refused', (pasted, expected) => {
  expect(refusalOf('ntfy', pasted)).toMatch(expected);
});

test('a server of its own keeps its port and prefix, and the token is sent and hidden', () => {
  const sender = senderOf('ntfy', { url: 'https://example.com:8443/push/ops', token: 'tk_a' });
  const request = sender.render(sampleEvent(), 0);
  expect(request.url.href).toBe('https://example.com:8443/push/');
  expect([request.headers.Authorization, JSON.parse(request.body).topic]).toEqual(['Bearer tk_a', 'ops']);
  expect(createMask(sender.describe())('ops tk_a')).toBe('[hidden] [hidden]');
});

test('failures have a higher priority, in a digest too', () => {
  const sender = senderOf('ntfy');
  const requests = [
    ...eventTypes.map((type) => sender.render(sampleEvent({ type }), 0)),
    sender.digest([recovered(1), failed(2)]).request,
    sender.digest([failed(1), recovered(1)]).request,
  ];
  expect(requests.map(({ body }) => JSON.parse(body).priority)).toEqual([4, 3, 3, 4, 4, 3]);
});

test.each([
  [400, 40010, { kind: 'gone' }],
  [401, 40101, { kind: 'gone', message: expect.stringContaining('access token') }],
  [413, 41303, { kind: 'failed' }],
  [429, 42901, { kind: 'retry', pauseMs: 60_000 }],
  [429, 42908, { kind: 'retry', pauseMs: 2 * 3_600_000 }],
])('%i with code %i is %j', (status, code, expected) => {
  expect(outcomeOf('ntfy', status, { code }, Date.parse('2026-07-25T22:00:00Z'))).toMatchObject(expected);
});
