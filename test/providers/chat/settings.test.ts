import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { describeIssues } from '../../../src/contract/issues.js';
import { sampleEvent } from '../../support/events.js';
import { BOT_TOKEN, chatTypes, senderOf, DISCORD_URL, examples, schemaOf, SLACK_URL } from './channels.js';
import type { ChatType } from './channels.js';

const GOV_URL = SLACK_URL.replace('slack.com', 'slack-gov.com');
const WEBHOOK = 'webhooks/123456789012345678/s3cret-Token_';
const chat = (chat_id: string, thread_id: number | null = null) => ({
  bot_token: BOT_TOKEN,
  chat_id,
  thread_id,
});

test.each<[ChatType, object, object]>([
  ['slack', { url: ` ${SLACK_URL}/\r\n` }, { url: SLACK_URL }],
  ['slack', { url: SLACK_URL.replace('https://hooks', 'HTTPS://Hooks') }, { url: SLACK_URL }],
  ['slack', { url: GOV_URL }, { url: GOV_URL }],
  ['discord', { url: ` https://discord.com/api/${WEBHOOK}\n` }, { url: DISCORD_URL }],
  ['discord', { url: `https://ptb.discord.com/api/v6/${WEBHOOK}/` }, { url: DISCORD_URL }],
  ['discord', { url: `https://canary.discordapp.com/api/${WEBHOOK}/slack` }, { url: DISCORD_URL }],
  ['discord', { url: `${DISCORD_URL}?wait=false&thread_id=` }, { url: DISCORD_URL }],
  ['discord', { url: `${DISCORD_URL}/github?wait=1&thread_id=111` }, { url: `${DISCORD_URL}?thread_id=111` }],
  ['telegram', { bot_token: ` bot${BOT_TOKEN}\n`, chat_id: ' -100123 ' }, chat('-100123')],
  ['telegram', { chat_id: -1001234567890, thread_id: '45' }, chat('-1001234567890', 45)],
  ['telegram', { chat_id: '-100123_45' }, chat('-100123', 45)],
  ['telegram', { chat_id: '-100123_45', thread_id: 45 }, chat('-100123', 45)],
  ['telegram', { chat_id: '-100123_45', thread_id: '' }, chat('-100123', 45)],
  ['telegram', { chat_id: '-100123_1' }, chat('-100123')],
  ['telegram', { chat_id: '@Night_Ops_2', thread_id: null }, chat('@night_ops_2')],
  ['telegram', { chat_id: 42, thread_id: 0 }, chat('42')],
  ['telegram', { thread_id: 1 }, chat('-100123')],
])('%s takes %j, and then its own output', (type, pasted, stored) => {
  const { settings } = senderOf(type, pasted);
  expect(settings).toEqual(stored);
  expect(schemaOf(type).parse(JSON.parse(JSON.stringify(settings))).settings).toEqual(stored);
});

test.each<[ChatType, object, RegExp]>([
  ['slack', { url: undefined }, /^url: is missing; send the URL/],
  ['slack', { url: SLACK_URL.replace('.com', '.com.example.org') }, /^url: is not on .*; paste/],
  ['slack', { url: SLACK_URL.replace('services', 'triggers') }, /workflow.*Incoming Webhooks/],
  ['slack', { url: 'https://hooks.slack.com/workflows/T0/A0/1/s3cret' }, /workflow/],
  ['slack', { url: 'https://hooks.slack.com/services/T000/s3cret' }, /not a whole webhook URL/],
  ['slack', { url: SLACK_URL.replace('https', 'http') }, /not an https/],
  ['slack', { url: SLACK_URL.replace('.com', '.com:8443') }, /port/],
  ['slack', { url: SLACK_URL.replace('//', '//me:s3cret@') }, /password/],
  ['slack', { secret: 's3cret' }, /^secret: is not a known field/],
  ['discord', { url: 'https://discord.com/channels/1/2' }, /link to a Discord channel.*Copy Webhook URL/],
  ['discord', { url: `https://notdiscord.com/api/${WEBHOOK}` }, /not on discord.com/],
  ['discord', { url: 's3cret' }, /not an https/],
  ['discord', { url: `${DISCORD_URL}?thread_id=1&thread_id=2` }, /more than one thread_id/],
  ['discord', { url: `${DISCORD_URL}?thread_id=s3cret` }, /not a number/],
  ['telegram', { bot_token: 's3cret' }, /^bot_token: must be the whole token/],
  ['telegram', { bot_token: `${BOT_TOKEN}/getMe` }, /^bot_token: /],
  ['telegram', { bot_token: BOT_TOKEN.padEnd(81, 'x') }, /^bot_token: /],
  ['telegram', { chat_id: undefined }, /^chat_id: is missing/],
  ['telegram', { chat_id: BOT_TOKEN }, /^chat_id: must be a chat's number/],
  ['telegram', { chat_id: 'https://t.me/+s3cret' }, /not a link/],
  ['telegram', { chat_id: 1.5 }, /^chat_id: must be/],
  ['telegram', { chat_id: '-100123_45', thread_id: 46 }, /^thread_id: is not the topic/],
  ['telegram', { chat_id: '-100123_45', thread_id: 1 }, /^thread_id: is not the topic/],
  ['telegram', { thread_id: -4 }, /^thread_id: must be a topic's number/],
  ['telegram', { thread_id: 's3cret' }, /^thread_id: must be a topic's number/],
])('%s refuses %j without repeating it', (type, pasted, expected) => {
  const { error } = schemaOf(type).safeParse({ ...examples[type], ...pasted });
  const message = error ? describeIssues(error) : 'accepted';
  expect(message).toMatch(expected);
  expect(message).not.toContain('s3cret');
});

test.each(chatTypes)('%s describes its input as JSON Schema', (type) => {
  expect(z.toJSONSchema(schemaOf(type), { io: 'input' })).toMatchObject({
    type: 'object',
    required: Object.keys(examples[type]),
    additionalProperties: false,
  });
});

test.each(chatTypes)('%s shows no token, and names it as a secret', (type) => {
  const { masked, secrets } = senderOf(type).describe();
  expect(masked).not.toContain('s3cret');
  expect(secrets).toContainEqual(expect.stringMatching(/^s3cret-?Token_?$/));
});

test('threads share the pace of their webhook or chat, and others do not', () => {
  const pace = (type: ChatType, changes = {}) => senderOf(type, changes).pace();
  expect(pace('discord', { url: `${DISCORD_URL}?thread_id=1` })).toEqual(pace('discord'));
  expect(pace('telegram', { thread_id: 45 })).toEqual(pace('telegram'));
  expect(pace('slack', { url: `${SLACK_URL}2` })).not.toEqual(pace('slack'));
  expect(pace('discord', { url: `${DISCORD_URL}2` })).not.toEqual(pace('discord'));
  expect(pace('telegram', { chat_id: '-100124' })).not.toEqual(pace('telegram'));
  expect(pace('telegram', { bot_token: `${BOT_TOKEN}2` })).not.toEqual(pace('telegram'));
  expect(['slack', 'discord', 'telegram'].map((type) => pace(type).intervalMs)).toEqual([1000, 2000, 3000]);
  expect(pace('telegram', { chat_id: 42 }).intervalMs).toBe(1000);
});

test('a thread reaches the request where its provider reads it', () => {
  const discord = senderOf('discord', { url: `${DISCORD_URL}?thread_id=111` }).render(sampleEvent(), 0);
  expect(discord.url.href).toBe(`${DISCORD_URL}?thread_id=111&wait=true`);
  const telegram = senderOf('telegram', { chat_id: '-100123_45' }).render(sampleEvent(), 0);
  expect(JSON.parse(telegram.body)).toMatchObject({ chat_id: '-100123', message_thread_id: 45 });
});
