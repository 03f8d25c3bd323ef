import { describe, expect, test } from '@jest/globals';
import { createDestinationPolicy } from '../../src/index.js';
import { readCall } from '../../src/intake/read-call.js';
import { sampleEvent } from '../support/events.js';

const read = (input: unknown) =>
  readCall(input, createDestinationPolicy(), Date.parse('2026-01-02T03:04:05.678Z'));
const planOf = (message: unknown) => read(message).messages[0].plan;
const eventMessage = (changes = {}) => ({ event: sampleEvent({ id: 'evt_1', ...changes }), channels: [11] });
const report = ({ job = {}, run = {}, rule = {} } = {}) => ({
  job: sampleEvent({ job }).job,
  run: sampleEvent({ run }).run,
  notify: [{ channel: 11, ...rule }],
});
const bodyOf = (message: unknown) => JSON.stringify(planOf(message).event);
function channelOf(given: unknown) {
  const [channel] = planOf({ ...eventMessage(), channels: [given] }).channels;
  return channel.read?.()?.definition ?? { id: channel.id, refusal: channel.refusal };
}
const webhook = { id: 1, type: 'webhook', url: 'https://example.com/hook' };

describe('as PHP and SQL send them', () => {
  test.each([
    [{ id: '9124', http_status: '503', duration_ms: '812' }, {}],
    [{ success: 0 }, {}],
    [{ success: '0' }, {}],
    [{ success: 'false' }, {}],
    [{ success: 'f' }, {}],
    [{ duration_ms: 812.4 }, {}],
    [{ http_status: '503 Service Unavailable' }, {}],
    [
      { http_status: false, duration_ms: false, error: false },
      { http_status: null, duration_ms: null, error: null },
    ],
    [{ error: new Error('No route') }, { error: 'No route' }],
    [{ error: ['one', 'two'] }, { error: 'one\ntwo' }],
    [{ http_status: 0 }, { http_status: null }],
    [
      { http_status: '0', duration_ms: '' },
      { http_status: null, duration_ms: null },
    ],
    [
      { http_status: undefined, duration_ms: undefined, error: undefined },
      { http_status: null, duration_ms: null, error: null },
    ],
    [{ fired_at: '2026-07-25T10:09:10+02:00' }, {}],
    [{ fired_at: '2026-07-25T02:39:10-0530' }, {}],
    [{ fired_at: '2026-07-25 10:09:10.5+02' }, {}],
    [{ fired_at: '2026-07-25T08:09:10.999999Z' }, {}],
    [{ fired_at: 1784966950 }, {}],
    [{ fired_at: '1784966950' }, {}],
    [{ fired_at: new Date('2026-07-25T08:09:10.5Z') }, {}],
    [{ error: 'half \ud83d' }, { error: 'half \ufffd' }],
  ])('run %j gives the same body as a clean one', (sent, clean) => {
    expect(bodyOf(eventMessage({ job: { id: '7' }, run: sent }))).toBe(
      JSON.stringify(sampleEvent({ id: 'evt_1', run: clean })),
    );
    expect(bodyOf(report({ job: { id: '7' }, run: sent }))).toBe(bodyOf(report({ run: clean })));
  });

  test.each([1, '1'])('success %j is true', (success) => {
    expect(planOf(report({ run: { success } })).event?.run.success).toBe(true);
  });

  test('rules take numbers as text and NULL as the default', () => {
    const rulesOf = (rule: object) => planOf(report({ rule })).rules;
    expect(
      rulesOf({ threshold: '3', repeat_every: '10', repeat_every_seconds: '60', recover_after: '2' }),
    ).toMatchObject([{ threshold: 3, repeat_every: 10, repeat_every_seconds: 60, recover_after: 2 }]);
    expect(
      rulesOf({
        on: null,
        threshold: null,
        repeat_every: null,
        repeat_every_seconds: 0,
        recover_after: null,
      }),
    ).toMatchObject([
      {
        on: ['job.failed', 'job.recovered'],
        threshold: 1,
        repeat_every: null,
        repeat_every_seconds: null,
        recover_after: 1,
      },
    ]);
  });

  test.each([
    [11],
    ['11'],
    [[11]],
    [{ channel: 11 }],
    [{ 3: { channel: 11 } }],
    [{ ops: { channel: 11 } }],
    [[{ channel: 11, threshold: 0, recover_after: '0', repeat_every: 0 }]],
    [[{ channel: 11, repeat_every: false, on: 'job.failed, Job.Recovered' }]],
    [[{ channel: 11, on: { 0: 'job.failed', 2: 'job.recovered' } }]],
  ])('notify %j is the plain rule for channel 11', (notify) => {
    expect(planOf({ ...report(), notify })).toEqual(planOf(report()));
  });

  test.each([[11], [{ 1: 11 }]])('channels %j is a list of one', (channels) => {
    expect(planOf({ ...eventMessage(), channels })).toEqual(planOf(eventMessage()));
  });

  test('an error that is a whole page keeps both ends', () => {
    const { error } = planOf(
      eventMessage({ run: { error: `<html>x${'🔥'.repeat(100_000)}yz${' '.repeat(9000)}` } }),
    ).event.run;
    expect(error).toMatch(/^<html>x🔥+ … \[truncated\] … 🔥+yz$/u);
    expect([8189, 8190, 8191, 8192]).toContain(error?.length);
  });

  test('channels', () => {
    for (const secret of [null, ''])
      expect(channelOf({ ...webhook, secret })).toMatchObject({
        sender: { settings: { secret: null } },
      });
    expect(
      channelOf({ id: '7', type: 'Slack', url: 'https://hooks.slack.com/services/T000/B000/XXXX' }),
    ).toMatchObject({ id: '7', type: 'slack' });
    expect([channelOf(7), channelOf('7')]).toEqual([{ id: '7' }, { id: '7' }]);
  });
});

test('version and created_at have defaults; unknown fields pass in an event and not in a report', () => {
  const extra = { job: { team: 'a' }, run: { host: 'b' } };
  const message = eventMessage({ version: undefined, created_at: undefined, more: [1], ...extra });
  expect(JSON.parse(bodyOf(message))).toMatchObject({
    version: '1',
    created_at: '2026-01-02T03:04:05Z',
    more: [1],
    ...extra,
  });
  expect(bodyOf(report(extra))).toBe(bodyOf(report()));
});

const nested = (depth: number): unknown => (depth === 0 ? 1 : [nested(depth - 1)]);

describe('left out and named, while the channel is told', () => {
  const cycle: Record<string, unknown> = {};
  cycle.self = cycle;

  test.each<[unknown, string]>([
    [eventMessage({ created_at: '2026-07-25 08:09:10' }), 'event.created_at: has no time zone'],
    [eventMessage({ order: 12345678901234567890n }), 'event.order: is too large for JSON'],
    [eventMessage({ version: '2' }), 'event.version: must be "1"'],
    [eventMessage({ run: { success: 'no' } }), 'event.run.success: must be true or false'],
    [eventMessage({ run: { duration_ms: '1,234' } }), 'event.run.duration_ms: must be a number'],
    [eventMessage({ run: { duration_ms: NaN } }), 'event.run.duration_ms: is not a number'],
    [eventMessage({ deep: nested(31) }), 'event.deep: is nested more than 32 deep'],
    [eventMessage({ cycle }), 'event.cycle: is nested more than 32 deep'],
    [eventMessage({ more: JSON.parse('{"__proto__": 1}') }), 'event.more: has the key __proto__'],
    [eventMessage({ tags: Array(10_001).fill(0) }), 'event.tags: has a list or object of more than 10000'],
    [eventMessage({ padding: 'é'.repeat(600_000) }), 'padding: is too large, and was left out'],
    [{ ...eventMessage(), channels: Array(101).fill(11) }, 'channels: has more than 100'],
    [{ ...eventMessage(), delay: 5 }, 'delay: is not a known field'],
    [{ ...report(), channels: [12] }, 'channels: is not a known field'],
    [{ ...report(), notify: Array(20_000).fill({ channel: 11 }) }, 'notify: has more than 100'],
    [report({ job: { name: {} } }), 'job.name: must be a string'],
    [report({ job: { name: 'x'.repeat(2 ** 20) } }), 'job.name: is too large, and was cut'],
    [report({ job: { url: 'x'.repeat(2 ** 20) } }), 'job.url: is too large, and was left out'],
    [report({ run: { http_status: -1 } }), 'run.http_status: must be an HTTP status'],
    [report({ run: { error: undefined, eror: 'a' } }), 'run.eror: is not a known field; write error'],
    [report({ run: { duration_ms: undefined, durationMs: 1 } }), 'write duration_ms'],
    [report({ rule: { treshold: 3 } }), 'notify[0].treshold: is not a known field'],
    [report({ rule: { threshold: -1 } }), 'notify[0].threshold: must be a whole number of failures'],
    [report({ rule: { threshold: '3\u200b' } }), 'it has an invisible character (U+200B)'],
    [report({ rule: { on: ['job.faild', 'job.recovered'] } }), 'notify[0].on[0]: must be one of job.failed'],
    [report({ rule: { on: Array(400_000).fill(0) } }), 'notify[0].on: has a list or object of more than'],
  ])('case %#', (message, text) => {
    const { omissions, event, targets, rules } = planOf(message);
    expect(omissions).toEqual([expect.stringContaining(text)]);
    const { channel, on, threshold } = rules?.[0] ?? { channel: targets[0], on: [event!.type], threshold: 1 };
    expect([channel, on[0], threshold, event!.run.success]).toEqual([{ id: '11' }, 'job.failed', 1, false]);
    expect(JSON.stringify(event).length).toBeLessThan(2000);
  });

  test('past 30,000 definitions in a call, a message still reaches ten channels', () => {
    const { messages } = read(
      Array.from({ length: 301 }, (_, tenant) => ({
        ...eventMessage(),
        tenant,
        channels: Array(100).fill(''),
      })),
    );
    expect(messages.slice(-2).map(({ plan }) => [plan.targets.length, plan.omissions])).toEqual([
      [100, []],
      [10, [expect.stringContaining('send this again in another')]],
    ]);
  });

  test('a rule keeps the types that can be read', () => {
    const { rules, targets } = planOf(report({ rule: { on: ['job.run.failed', 'job.run.suceeded'] } }));
    expect([rules![0].on, targets]).toEqual([
      ['job.failed', 'job.recovered', 'job.run.failed'],
      [{ id: '11' }],
    ]);
  });

  test('but nothing at the limits themselves, nor the other columns of a row', () => {
    expect(read(Array(1000).fill(eventMessage())).messages).toHaveLength(1000);
    for (const message of [
      eventMessage({ tags: Array(10_000).fill(0) }),
      { ...eventMessage({ deep: nested(30) }), channels: Array(100).fill(1) },
      report({ job: { user_id: NaN }, run: { error: undefined, error_count: 0 } }),
    ])
      expect(planOf(message).omissions).toEqual([]);
  });
});

test.each<[unknown, string]>([
  [eventMessage({ run: { fired_at: 1784966950000 } }), 'event.run.fired_at: is too large for seconds'],
  [eventMessage({ run: { fired_at: '2026-02-30T08:09:10Z' } }), 'is not a real date'],
  [eventMessage({ run: { fired_at: '07/08/2026' } }), 'is not a time'],
  [eventMessage({ job: { id: 2 ** 53 } }), 'event.job.id: is too large for JSON'],
  [eventMessage({ job: { id: '9007199254740993' } }), 'event.job.id: is too large for JSON'],
  [eventMessage({ job: { id: 7.5 } }), 'event.job.id: must be a whole number'],
  [eventMessage({ job: { id: '' } }), 'event.job.id: must be a whole number'],
  [eventMessage({ id: 'evt\r\nX: 1' }), 'event.id: cannot go in a header'],
  [eventMessage({ id: 'évt' }), 'event.id: cannot go in a header'],
  [eventMessage({ id: '' }), 'event.id: cannot go in a header'],
  [eventMessage({ run: { success: true } }), 'event.type: contradicts run.success'],
  [eventMessage({ type: 'job.recovered', run: { success: 0 } }), 'event.type: contradicts run.success'],
  [{ ...eventMessage(), channels: [] }, 'channels: is empty'],
  [report({ run: { id: 'abc' } }), 'run.id: must be a whole number'],
  [report({ run: { success: '' } }), 'run.success: must be true or false'],
  [{ ...report(), notify: undefined, notfy: [11] }, 'notfy: is not a known field'],
  [{ ...report(), notify: '[{"channel": 11}]' }, 'notify: must be a list'],
  [{ ...report(), tenant: 2 ** 53 }, 'tenant: is too large for JSON'],
  [{ ...report(), tenant: {} }, "tenant: must be a tenant's id"],
  [{ ...report(), tenant: '..' }, 'tenant: cannot be . or ..'],
  ...['tennant', 'teannt', 'Tenant', 'tenant_id'].map((key): [object, string] => [
    { ...report(), [key]: 'acme' },
    `${key}: is not a known field, and leaves in doubt whose channels`,
  ]),
  [JSON.stringify(eventMessage()), 'Send the object itself'],
  [undefined, 'A message must be an object'],
  [Array(1001).fill(eventMessage()), 'at most 1000'],
])('refused, with the path and the cause: case %#', (message, text) => {
  expect(() => read(message)).toThrow(
    expect.objectContaining({ code: 'invalid_message', message: expect.stringContaining(text) }),
  );
});

test.each<[unknown, string | null, string, string]>([
  [{ ...webhook, secert: 'x' }, '1', 'invalid_channel', 'channels[0].secert: is not a known field'],
  [
    { ...webhook, ...JSON.parse('{"__proto__": {"secret": "x"}}') },
    '1',
    'invalid_channel',
    'is not a known field',
  ],
  [{ ...webhook, type: 'pigeon' }, '1', 'invalid_channel', 'channels[0].type: must be one of webhook'],
  [{ ...webhook, id: undefined }, null, 'invalid_channel', 'channels[0].id: is missing'],
  [{ ...webhook, url: 'https://10.0.0.1/' }, '1', 'blocked_destination', 'private address'],
  [2 ** 60, null, 'invalid_channel', 'too large for JSON'],
  ['a\nb', null, 'invalid_channel', 'control character'],
  [webhook.url, null, 'invalid_channel', 'looks like a URL or a token'],
  ['hooks.slack.com/services/T000/B000/XXXX', null, 'invalid_channel', 'looks like a URL or a token'],
  [`123456:${'x'.repeat(35)}`, null, 'invalid_channel', 'looks like a URL or a token'],
  [null, null, 'invalid_channel', "must be a channel's id"],
])('the bad channel %j is refused by itself', (channel, id, code, text) => {
  expect(channelOf(channel)).toEqual({ id, refusal: { code, message: expect.stringContaining(text) } });
});
