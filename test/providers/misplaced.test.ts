import { expect, test } from '@jest/globals';
import { parseReference } from '../../src/store/channels/definition.js';
import { createDestinationPolicy } from '../../src/index.js';
import { findCredentials } from '../../src/intake/misplaced.js';
import { redactMessages } from '../../src/intake/redact.js';
import { kits } from '../support/stand-ins/kits.js';

const policy = createDestinationPolicy();

test.each(Object.keys(kits))('a %s definition is found inside an event, and hidden on the board', (type) => {
  const definition = { id: 1, type, ...kits[type].example };
  expect(findCredentials({ job: { channels: [definition] } })).toEqual(['job', 'channels', 0]);
  const { id, type: shownType, ...fields } = redactMessages({ channels: [definition] }).channels[0];
  expect([id, shownType, ...new Set(Object.values(fields))]).toEqual([1, type, '[hidden]']);
});

test.each(Object.values(kits).flatMap(({ recognisable = [] }) => recognisable))(
  '%s is not taken for an id, and is not repeated',
  (text) => {
    for (const channel of [text, { id: text, type: 'webhook', url: 'https://example.com/' }]) {
      const refusal = { code: 'invalid_channel', message: expect.stringContaining('not an id') };
      expect(parseReference(channel, policy, [])).toEqual({ id: null, refusal });
    }
    expect(redactMessages({ channels: [text] })).toEqual({ channels: ['[hidden]'] });
    expect(findCredentials({ channels: [text] })).toEqual(['channels', 0]);
  },
);

test.each(['manage_url', 'unsubscribe_url', 'confirm_url'])(
  "a channel's %s is found in an event",
  (field) => {
    const alert = { type: 'email', to: 'ops@customer.test', [field]: 'https://app.example/s3cret' };
    expect(findCredentials({ job: { alert } })).toEqual(['job', 'alert']);
  },
);

test("a producer's own fields with such names are left alone", () => {
  const trigger = { type: 'webhook', url: 'https://example.com/', headers: { Accept: '*/*' }, token: 'a' };
  expect(findCredentials({ job: { trigger, notify: { routing_key: 'jobs.failed' } } })).toBeUndefined();
});
