import { expect, test } from '@jest/globals';
import { httpsChatTypes, senderOf, type ChatType } from './channels.js';

function read(type: ChatType, status: number, content: unknown, headers = {}, isCut = false) {
  const body = typeof content === 'string' ? content : JSON.stringify(content);
  return senderOf(type).interpret({ status, headers, body, isCut }, 0);
}

const saying = (kind: string, words: string) => ({ kind, message: expect.stringContaining(words) });

test.each([
  [500, 'rollup_error', 'retry'],
  [400, 'invalid_payload', 'failed'],
  [400, 'invalid_blocks', 'failed'],
  [400, 'constructor', 'failed'],
  [403, '<html>A proxy said no</html>', 'failed'],
  [400, 'user_not_found', 'gone'],
  [403, 'action_prohibited', 'gone'],
  [403, 'invalid_token', 'gone'],
  [404, 'no_service', 'gone'],
  [400, 'team_disabled', 'gone'],
  [410, 'channel_is_archived', 'gone'],
  [302, '', 'gone'],
])('Slack %i %s is %s', (status, body, kind) => {
  expect(read('slack', status, body)).toMatchObject(saying(kind, body));
});

test.each([
  [500, 0, 'retry'],
  [400, 50035, 'failed'],
  [400, 240000, 'failed'],
  [404, 10015, 'gone'],
  [401, 50027, 'gone'],
  [400, 220001, 'gone'],
  [400, 10003, 'gone'],
  [403, 160005, 'gone'],
  [403, 50013, 'failed'],
  [403, 40333, 'retry'],
])('Discord %i with code %i is %s', (status, code, kind) => {
  expect(read('discord', status, { message: 'Its words', code })).toMatchObject(saying(kind, 'Its words'));
});

test.each([
  [502, 'Bad Gateway', 'retry'],
  [400, "Bad Request: can't parse entities", 'failed'],
  [400, 'Bad Request: message is too long', 'failed'],
  [400, 'Bad Request: Chat Not Found', 'gone'],
  [400, 'Bad Request: message thread not found', 'gone'],
  [400, 'Bad Request: TOPIC_CLOSED', 'gone'],
  [400, 'Bad Request: not enough rights to send text messages to the chat', 'gone'],
  [400, 'Bad Request: have no write access to the chat', 'gone'],
  [400, 'Bad Request: need administrator rights in the channel chat', 'gone'],
  [401, 'Unauthorized', 'gone'],
  [403, 'Forbidden: bot was kicked from the group chat', 'gone'],
  [404, 'Not Found', 'gone'],
])('Telegram %i %s is %s', (status, description, kind) => {
  expect(read('telegram', status, { ok: false, description })).toMatchObject(saying(kind, description));
});

test.each([
  ["can't parse entities", true],
  ['message is too long', true],
  ['CHAT_WRITE_FORBIDDEN', false],
  ['PEER_ID_INVALID', false],
  ['have no rights to send a message', false],
  ['Logged out', false],
])("that Telegram's 400 %s is about the message is %s", (words, isAboutMessage) => {
  expect(read('telegram', 400, { description: `Bad Request: ${words}` })).toMatchObject({ isAboutMessage });
});

test.each([
  ['slack', 200, 'ok'],
  ['mattermost', 200, 'ok\n'],
  ['discord', 200, '{"type":0,"id":"1","embeds":[{"title":"cut he'],
  ['telegram', 200, '{"ok":true,"result":{"text":"cut he'],
  ['ntfy', 200, '{"id":"a","event":"message"}'],
  ['teams', 202, ''],
  ['pagerduty', 202, '{"status":"success"}'],
])("success is %s's own acknowledgement", (type, status, body) => {
  expect(read(type, status, body).kind).toBe('delivered');
  const page = '<title>Sign in</title><script>state = {"id": 1, "ok": true}</script>';
  for (const other of [page, '', '{"login":"required"}'])
    expect(read(type, 200, other)).toMatchObject({ ...saying('failed', 'sign-in'), isAboutMessage: false });
  expect(read(type, 200, '', {}, true).kind).toBe('retry');
});

test.each<[ChatType, unknown, number]>([
  ['slack', 'rate_limited', 9000],
  ['slack', { ok: false, error: 'rate_limited', retry_after: 3 }, 3000],
  ['discord', { retry_after: 0.3371, global: false }, 338],
  ['telegram', { parameters: { retry_after: 35 } }, 35_000],
  ['telegram', { parameters: { retry_after: -1 } }, 9000],
])('%s takes its delay from %j before Retry-After', (type, body, pauseMs) => {
  const outcome = read(type, 429, body, { 'retry-after': '9' });
  expect(outcome).toMatchObject({ kind: 'retry', pauseMs });
  expect(outcome).not.toMatchObject({ pausesProvider: true });
});

test.each([
  [429, { retry_after: 2.5, global: true }, {}, 2500],
  [429, '<html>Error 1015</html>', { 'retry-after': '600' }, 600_000],
  [429, { code: 0, message: 'You are being blocked' }, {}, 60_000],
  [403, { code: 40333, message: 'internal network error' }, {}, 60_000],
  [403, '<!DOCTYPE html><title>Attention Required! | Cloudflare</title>', {}, 60_000],
  [403, 'error code: 1020', { 'retry-after': '30' }, 30_000],
])('Discord %i %j pauses every Discord channel', (status, body, headers, pauseMs) => {
  expect(read('discord', status, body, headers)).toMatchObject({
    kind: 'retry',
    pauseMs,
    pausesProvider: true,
  });
});

test('Discord rests after a delivery only when its bucket is empty', () => {
  const bucket = (left: string, after: string) =>
    read('discord', 200, { id: '1' }, { 'x-ratelimit-remaining': left, 'x-ratelimit-reset-after': after });
  expect(bucket('0', '1.25')).toEqual({ kind: 'delivered', pauseMs: 1250 });
  expect(bucket('1', '1.25')).toEqual({ kind: 'delivered' });
  expect(bucket('0', 'soon')).toEqual({ kind: 'delivered' });
});

test('a migration gives settings that are valid once merged', () => {
  const outcome = read('telegram', 400, { parameters: { migrate_to_chat_id: -1001234567890 } });
  const changes = { chat_id: '-1001234567890' };
  expect(outcome).toMatchObject({ kind: 'moved', changes });
  expect(senderOf('telegram', changes).settings).toMatchObject(changes);
  expect(read('telegram', 400, { parameters: { migrate_to_chat_id: 0 } }).kind).toBe('failed');
});

test.each(httpsChatTypes)('%s goes by the status when the body is not its own', (type) => {
  for (const body of ['', 'null', '[]', '{"message":1,"error":{},"parameters":2}', '{"ok":tr']) {
    expect([400, 503].map((status) => read(type, status, body).kind)).toEqual(['failed', 'retry']);
  }
});

test.each(httpsChatTypes)('%s quotes a long body unaltered, and never half of a credential', (type) => {
  const start = '<a>  &\n'.repeat(70);
  const quoting = (words: string) => ({ message: expect.stringMatching(new RegExp(`\\(${words}…\\)\\.$`)) });
  expect(read(type, 500, `${start}/s3cret-Token_ ${'x'.repeat(9000)}`)).toMatchObject(quoting(`${start}/`));
  expect(read(type, 500, 'No route to /s3cr', {}, true)).toMatchObject(quoting('No route to /'));
});
