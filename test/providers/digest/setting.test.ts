import { describe, expect, test } from '@jest/globals';
import { chatTypes, DISCORD_URL, examples, schemaOf, senderOf } from '../chat/channels.js';
import { failed } from './digesting.js';

describe.each(chatTypes)('%s', (type) => {
  test.each([
    [true, true],
    [1, true],
    ['1', true],
    [false, false],
    [0, false],
    ['0', false],
  ])('digest: %j outweighs the default, and is kept', (digest, wanted) => {
    const stored = JSON.parse(JSON.stringify(senderOf(type, { digest }).settings));
    expect(stored.digest).toBe(wanted);
    expect(schemaOf(type).parse(stored).wantsDigests(!wanted)).toBe(wanted);
  });

  test.each([{}, { digest: null }, { digest: '' }])('%j follows the default, and stores nothing', (unset) => {
    const sender = senderOf(type, unset);
    expect([sender.wantsDigests(true), sender.wantsDigests(false)]).toEqual([true, false]);
    const stored = { ...examples[type], ...(type === 'telegram' && { thread_id: null }) };
    expect(JSON.stringify(sender.settings)).toBe(JSON.stringify(stored));
  });

  test('is paced, as a type with digests must be', () => {
    expect(senderOf(type).pace().intervalMs).toBeGreaterThan(0);
  });

  test('refuses any other value', () => {
    expect(() => senderOf(type, { digest: 'yes' })).toThrow(/must be true or false/);
  });
});

test('a webhook has no digests, and refuses the field', () => {
  const url = 'https://example.com/hook';
  expect(schemaOf('webhook').parse({ url }).wantsDigests(true)).toBe(false);
  expect(schemaOf('webhook').safeParse({ url, digest: false }).success).toBe(false);
});

test("a digest goes to the channel's thread", () => {
  const discord = senderOf('discord', { url: `${DISCORD_URL}?thread_id=111` }).digest([failed(1)]);
  expect(discord.request.url.search).toBe('?thread_id=111&wait=true');
  const telegram = senderOf('telegram', { thread_id: 45 }).digest([failed(1)]);
  expect(JSON.parse(telegram.request.body)).toMatchObject({ chat_id: '-100123', message_thread_id: 45 });
});
