import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { createDestinationPolicy } from '../../src/egress/policy.js';
import { schemaFiles } from '../../src/intake/json-schemas.js';
import { readCall } from '../../src/intake/read-call.js';
import { sampleEvent } from '../support/events.js';

const directory = new URL('../../docs/schemas/', import.meta.url);
const committed = (name: string) => JSON.parse(readFileSync(new URL(name, directory), 'utf8'));
const ajv = new Ajv2020({ allowUnionTypes: true, validateFormats: false });
const isMessage = ajv.compile(committed('message.schema.json'));
const isWebhookBody = ajv.compile(committed('webhook.schema.json'));

function isTakenWhole(message: unknown) {
  const call = readCall([message].flat(), createDestinationPolicy(), Date.now());
  const channels = call.messages.flatMap(({ plan }) => plan.channels);
  for (const channel of channels) channel.read?.();
  const isAmended = call.messages.some(({ plan }) => plan.omissions?.length);
  return call.rejections.length === 0 && !isAmended && channels.every((channel) => !('refusal' in channel));
}

const event = sampleEvent();
const { job, run } = event;
const webhook = { id: 12, type: 'webhook', url: 'https://example.com/hook', secret: 's3cret' };
const channels = [
  11,
  'team/7',
  webhook,
  { id: 13, type: 'slack', url: 'https://hooks.slack.com/services/T0/B0/example' },
  { id: 14, type: 'discord', url: 'https://discord.com/api/webhooks/1/example' },
  { id: 15, type: 'telegram', bot_token: '1:example', chat_id: -100123, thread_id: 45 },
];

test('the committed files are current; if not, run: npx tsx scripts/write-schemas.ts', () => {
  const files = Object.fromEntries(readdirSync(directory).map((name) => [name, committed(name)]));
  expect(files).toEqual(schemaFiles());
});

test.each([
  ['an event for each kind of channel', { event, channels }],
  [
    'an event with extra fields and no defaults',
    { event: { id: 'a', type: 'job.failed', job, run, team: 1 }, channels: [1] },
  ],
  [
    'a run report',
    {
      job,
      run,
      notify: channels.map((channel) => ({ channel, on: ['job.failed'], threshold: 3, repeat_every: 10 })),
    },
  ],
  [
    'a run report from SQL',
    {
      job: { ...job, id: '7' },
      run: { id: '9', success: '0', http_status: '503', duration_ms: 812.4, fired_at: 1784966950 },
      notify: [{ channel: { ...webhook, secret: null }, threshold: '3', repeat_every: null }],
    },
  ],
  [
    'an array of both',
    [
      { event, channels: [1] },
      { job, run, notify: [] },
    ],
  ],
])('the schema and the service both take %s', (_name, message) => {
  expect([isMessage(message), isTakenWhole(message)]).toEqual([true, true]);
});

test.each([
  ['a misspelt field of a message', { event, chanels: [1] }],
  ['a misspelt field of a definition', { event, channels: [{ ...webhook, secert: 'x' }] }],
  ['a misspelt field of a rule', { job, run, notify: [{ channel: 1, treshold: 3 }] }],
  ['a misspelt event type', { job, run, notify: [{ channel: 1, on: ['job.faild'] }] }],
  [
    'a misspelt channel type in a rule',
    [{ job, run, notify: [{ channel: { ...webhook, type: 'webook' } }] }],
  ],
  ['a rule with no channel', { job, run, notify: [{}] }],
  ['a definition with no id', { event, channels: [{ type: 'webhook', url: webhook.url }] }],
  ["another type's fields", { event, channels: [{ ...webhook, type: 'telegram' }] }],
  ['no channels', { event, channels: [] }],
])('the schema and the service both find fault with %s', (_name, message) => {
  expect([isMessage(message), isTakenWhole(message)]).toEqual([false, false]);
});

test("the webhook schema takes the contract's body, with or without an incident", () => {
  expect(isWebhookBody(event)).toBe(true);
  expect(isWebhookBody({ ...event, incident: { failures: 3, started_at: run.fired_at }, extra: 1 })).toBe(
    true,
  );
  expect(isWebhookBody({ ...event, incident: { failures: 3 } })).toBe(false);
  expect(isWebhookBody({ ...event, job: { ...job, id: '7' } })).toBe(false);
  expect(isWebhookBody({ ...event, created_at: '2026-07-25T10:09:10+02:00' })).toBe(false);
});
