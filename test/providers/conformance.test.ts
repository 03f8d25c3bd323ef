import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { testOptionsSchema } from '../../src/operations/test-send.js';
import { describeTime } from '../../src/providers/chat/time.js';
import { withoutNumbers } from '../../src/providers/digest/likeness.js';
import { createMask } from '../../src/providers/mask.js';
import { sampleEvent } from '../support/events.js';
import { chatTypes, senderOf } from './chat/channels.js';
import { anyLink, anyText } from './chat/hostile.js';
import { read } from './chat/reading.js';
import { refusalOf, storedOf } from './describing.js';
import { failed, nameOf, range, wordOf } from './digest/digesting.js';

const MANAGE = 'https://app.example/channel/settings?id=12&token=s3cretManage';
const CONFIRM = 'https://app.example/confirm?id=12&token=s3cretConfirm';
const brand = { name: 'Tickwork', url: 'https://tickwork.example/' };
const HOSTILE = '<!channel> @everyone /start *a* `b` [c](https://a.example) <a href="x">&amp;';
const reminder = { failures: 3, started_at: '2026-03-29T00:30:00Z', reminder: true };

describe.each(chatTypes)('%s', (type) => {
  /** A message of its own and a digest, as they are read. ntfy shows an address where others have a link. */
  function both(fields: object, origin: object, event = sampleEvent(), others = [failed(2)]) {
    const sender = senderOf(type, fields);
    return [sender.render(event, 0, origin), sender.digest([event, ...others], origin).request].map((each) =>
      read(type, each),
    );
  }

  test('ends with the brand, the name and the link to manage it', () => {
    for (const { text, links } of both({ manage_url: MANAGE }, { brand, channelName: 'Acme on-call' })) {
      expect(text).toMatch(/(Event ID|Digest of)[^]*Tickwork.*Acme on-call/);
      expect(text).toContain('Manage these alerts');
      expect(text).not.toContain('CronEngine');
      expect(links).toContain(MANAGE);
    }
  });

  test("shows a brand, a name and a fallback's reason literally", () => {
    const fallback = { channel_id: '<@1>*a*', channel_type: 'slack', reason: `3${HOSTILE}` };
    const origin = { brand: { ...brand, name: `1${HOSTILE}` }, channelName: `2${HOSTILE}` };
    for (const { text, links } of both({}, origin, sampleEvent({ fallback }))) {
      // Mattermost's are broken up by a space of no width.
      const seen = text.replaceAll('\u200b', '');
      for (const mark of [1, 2, 3]) expect(seen).toContain(mark + HOSTILE);
      expect(seen).toContain('the slack channel <@1>*a* could not be told');
      expect(links.join()).not.toContain('a.example');
    }
  });

  test('shows every time in its zone, as that stood at the time', () => {
    const event = sampleEvent({ incident: reminder, run: { fired_at: '2026-03-29T01:30:00Z' } });
    for (const { text } of both({ timezone: 'Europe/Berlin' }, {}, event, [])) {
      expect(text).toMatch(/since 2026-03-29 01:30:00 CET[^]*2026-03-29 03:30:00 CEST/);
      expect(text).not.toContain('UTC');
    }
  });

  test("asks for confirmation with none of a customer's words, and no way to their settings", () => {
    const event = sampleEvent({ job: { name: 'Buy pills' }, run: { error: 'Buy pills' } });
    const origin = { brand, channelName: 'Buy pills', confirmUrl: CONFIRM };
    const request = senderOf(type, { manage_url: MANAGE }).render(event, 0, origin);
    const { preview, text, links } = read(type, request);
    expect([preview, links]).toEqual(['🔔 Confirm that you want these alerts', [CONFIRM]]);
    expect(text).toContain('Tickwork');
    expect(JSON.stringify(request)).not.toMatch(/pills|s3cretManage|HTTP status/);
  });

  test('groups errors that differ only in numbers, and shows the first whole', () => {
    const errorOf = (id: number) =>
      `Timed out after ${9 ** id} ms. ${'at handler '.repeat(80)}(request ${id})`;
    const events = range(6).map((id) => failed(id, { run: { error: errorOf(id) } }));
    const [, { text }] = both({}, {}, events[0], events.slice(1));
    expect(text.match(/Timed out after \d+|request \d+/g)).toEqual(['Timed out after 9', 'request 1']);
    expect(text).toContain('differ only in numbers or ids');
    for (const id of range(6)) expect(text).toContain(nameOf(id));
  });

  test('shows as much of an error in a digest as in an alert, however many jobs have it', () => {
    const traceOf = (word: string, id = 1) =>
      `Timed out after ${id} ms\n${'at handler\n'.repeat(25)}in ${word}\n${'at main\n'.repeat(80)}end`;
    const failing = (id: number, word = 'db') => failed(id, { run: { error: traceOf(word, id) } });
    const shown = (...others) => both({}, {}, failing(1), others)[1].text.replace(/^ +/gm, '');
    expect(shown(...range(200, 2).map((id) => failing(id)))).toContain(traceOf('db'));
    // They differ only where a shorter excerpt would not look.
    const three = shown(failing(2, 'cache'), failing(3, 'queue'));
    for (const [index, word] of ['db', 'cache', 'queue'].entries())
      expect(three).toContain(traceOf(word, index + 1));
  });

  test("stays within the provider's limits, with its links whole, whatever the texts", () => {
    const longest = (name: string) => `https://app.example/${name}?`.padEnd(900, 'x');
    const urls = { manage_url: longest('m'), ...(type === 'email' && { unsubscribe_url: longest('u') }) };
    const check = (name: string, error: string, history_url: string) => {
      const fallback = { channel_id: name, channel_type: 'slack', reason: error };
      const changes = { incident: reminder, fallback, job: { name, history_url } };
      const event = sampleEvent({ ...changes, id: '"'.repeat(200), run: { error } });
      const others = range(20, 10).map((id) =>
        failed(id, { ...changes, run: { error: wordOf(id) + error } }),
      );
      const origin = { brand: { ...brand, name: name.slice(0, 60) }, channelName: name.slice(0, 200) };
      for (const { links } of both({ ...urls, timezone: 'Asia/Kathmandu' }, origin, event, others))
        expect(links).toEqual(expect.arrayContaining(Object.values(urls)));
    };
    for (const long of ['あ', '&', '"', '`', '*'].map((character) => character.repeat(8192)))
      for (const link of [long, ...[512, 2048].map((length) => 'https://a.example/?'.padEnd(length, '&'))])
        check(long, long, link);
    fc.assert(fc.property(anyText, anyText, anyLink, check), { seed: 28, numRuns: 25, endOnFailure: true });
  });

  test('hides its link in an echo, but not the words in it, and is the same destination without it', () => {
    const [sender, bare] = [senderOf(type, { manage_url: MANAGE, timezone: 'UTC' }), senderOf(type)];
    const mask = createMask(sender.describe());
    expect(mask(JSON.stringify(sender.render(sampleEvent(), 0)))).not.toContain('s3cretManage');
    expect(mask(`channel_not_found: ${MANAGE}`)).toBe('channel_not_found: [hidden]');
    expect([sender.address(), sender.pace()]).toEqual([bare.address(), bare.pace()]);
  });
});

test("PagerDuty's source is the brand", () => {
  expect(JSON.parse(senderOf('pagerduty').render(sampleEvent(), 0, { brand }).body).payload.source).toBe(
    'Tickwork',
  );
});

test.each([
  ['2026-11-01T05:30:00Z', 'America/New_York', '2026-11-01 01:30:00 EDT'],
  ['2026-11-01T06:30:00Z', 'America/New_York', '2026-11-01 01:30:00 EST'],
  ['2026-07-25T23:00:00Z', 'Europe/London', '2026-07-26 00:00:00 BST'],
  ['2026-12-31T20:00:00Z', 'Asia/Kolkata', '2027-01-01 01:30:00 GMT+5:30'],
  ['2026-07-25T00:09:10Z', undefined, '2026-07-25 00:09:10 UTC'],
])('%s in %s is %s', (time, zone, shown) => {
  expect(describeTime(time, zone)).toBe(shown);
});

test('a zone and a link are stored as they would be taken again', () => {
  expect(
    storedOf('email', {
      timezone: ' America/New York',
      unsubscribe_url: ' HTTPS://App.example/a b\r\n?c=<d> ',
    }),
  ).toMatchObject({ timezone: 'America/New_York', unsubscribe_url: 'https://app.example/a%20b?c=%3Cd%3E' });
});

test.each([
  ['America / São\u00a0Paulo', 'America/Sao_Paulo'],
  ['CET', 'CET'],
  ['', undefined],
])('the zone %j is %s', (timezone, stored) => {
  expect(storedOf('slack', { timezone }).timezone).toBe(stored);
});

test('a pasted link to confirm loses its invisible characters, and a lost one makes no plain test', () => {
  expect(testOptionsSchema.safeParse({ confirm_url: null }).success).toBe(false);
  expect(testOptionsSchema.parse({ confirm_url: `\ufeff${CONFIRM}\u200b\n` }).confirm_url).toBe(CONFIRM);
});

test.each([
  ['/channel/stop?token=qwertyui', 'qwertyui', '[hidden]'],
  ['/channel/qwertyui/', 'qwertyui', '[hidden]'],
  ['/channel/u/ab12', 'app.example/channel/u/ab12', 'app.example[hidden]'],
])('the token of %s is hidden in an echo of %s', (path, echo, shown) => {
  const mask = createMask(senderOf('email', { unsubscribe_url: `https://app.example${path}` }).describe());
  expect(mask(`channel refused: ${echo}`)).toBe(`channel refused: ${shown}`);
});

test('a mail with no link still says how to stop it', () => {
  expect(read('email', senderOf('email').render(sampleEvent(), 0)).text).toContain('To stop these alerts');
});

test.each([
  ...['BST', 'EST', '+01:00', 'Europe/Atlantis', 2].map((value) => [
    'timezone',
    value,
    'must be an IANA time zone',
  ]),
  ...[
    'http://app.example/s3cret',
    'javascript:s3cret',
    'https://a:s3cret@app.example/',
    'https://app/s3cret',
  ].map((value) => ['manage_url', value, 'must be an https:// URL']),
  ['unsubscribe_url', 'https://app.example/s3cret?'.padEnd(300, '&'), 'is longer than 900 characters'],
])('a wrong %s is refused (%#)', (field, value, cause) => {
  expect(refusalOf('email', { [field]: value })).toContain(`${field}: ${cause}`);
});

test.each([
  [true, 'Timed out after 30001ms with 0 bytes', 'Timed out after 950ms with 1,024 bytes'],
  [true, 'Took 1.5 s at 2026-07-25T08:09:10.123Z', 'Took 12 s at 2026-07-26T11:00:00Z'],
  [true, 'Request 3f2b8c1e-aaaa-4bcd-9e01-0123456789ab', 'Request deadbeef-1234-4abc-abcd-abcdefabcdef'],
  [true, 'Trace 9f86d081 of req_8f3kQz9LmN2', 'Trace 12345678 of req_Zx81KqPw0aB'],
  [false, 'No route to postgres15', 'No route to mariadb10'],
  [false, 'The endpoint returned HTTP 503.', 'The endpoint returned HTTP 404.'],
])('it is %s that %j is like %j', (isAlike, left, right) => {
  expect(withoutNumbers(left, 503) === withoutNumbers(right, 404)).toBe(isAlike);
});
