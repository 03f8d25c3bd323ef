import { randomBytes } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { describeIssues } from '../../src/contract/issues.js';
import { verifyWebhook } from '../../src/index.js';
import { findCredentials } from '../../src/intake/misplaced.js';
import { createMask } from '../../src/providers/mask.js';
import { sampleEvent } from '../support/events.js';
import { dumpRedis } from '../support/redis.js';
import { useWorld } from '../support/world.js';
import { schemaOf } from './chat/channels.js';

const createWorld = useWorld();
const url = 'https://example.com/hook';
const newKey = (bytes = 32) => `whsec_${randomBytes(bytes).toString('base64')}`;
const storedOf = (fields: object) => JSON.stringify(schemaOf('webhook').parse({ url, ...fields }).settings);

test.each([undefined, null, '', []])('with %j for the new fields, a definition is stored as ever', (none) => {
  expect(storedOf({ headers: none, standard_secrets: none })).toBe(`{"url":"${url}","secret":null}`);
});

const KEY = 'a'.repeat(32);

test.each([
  [
    'ntfy',
    { url: 'https://ntfy.sh/jobs?title=Job', headers: { authorization: 'Bearer tk_a' } },
    { url: 'https://ntfy.sh/jobs', token: 'tk_a' },
  ],
  [
    'telegram',
    { url: 'https://api.telegram.org/bot1:a/sendMessage?chat_id=-5&text=Job' },
    { bot_token: '1:a', chat_id: -5 },
  ],
  ['pagerduty', { url: `https://events.pagerduty.com/integration/${KEY}/enqueue` }, { routing_key: KEY }],
  [
    'discord',
    { url: 'https://discord.com/api/v10/webhooks/1/a' },
    { url: 'https://discord.com/api/v10/webhooks/1/a' },
  ],
] as const)(
  'one that goes to %s has the pace of that type, and heeds it in the same way',
  (type, fields, own) => {
    const [hook, native] = [schemaOf('webhook').parse(fields), schemaOf(type).parse(own)];
    expect(hook.pace()).toEqual({ provider: type, ...native.pace() });
    const limited = { status: 429, headers: {}, body: '{"code":42908}', isCut: false };
    expect(hook.interpret(limited, 0)).toEqual(native.interpret(limited, 0));
    const refused = { ...limited, status: 401 };
    expect([hook.isInvalid(refused), hook.interpret(refused, 0).kind]).toEqual([
      native.isInvalid(refused),
      'failed',
    ]);
  },
);

test.each([
  ['?auth=', undefined, false],
  ['?auth=eA', undefined, false],
  ['', 'x', false],
  ['', 'Bearer', false],
  [`?auth=${Buffer.from('x').toString('base64url')}`, 'Bearer tk_a', false],
  ['', 'basic YTpi', true],
  ['?auth=', 'Bearer tk_a', true],
  [`?auth=${Buffer.from('Bearer tk_a').toString('base64url')}`, undefined, true],
  [`?authorization=${Buffer.from('Basic YTpi').toString('base64url')}`, undefined, true],
])('ntfy.sh takes the query %j with the header %j for a login: %j', (query, Authorization, logsIn) => {
  const fields = { url: `https://ntfy.sh/jobs${query}`, headers: Authorization && { Authorization } };
  expect(schemaOf('webhook').parse(fields).pace().logsIn).toBe(logsIn);
});

test.each([`https://example.com/hooks/${'a'.repeat(26)}`, 'https://a.logic.azure.com/workflows/a'])(
  "%s may be anyone's receiver, and has no pace",
  (url) => expect(schemaOf('webhook').parse({ url }).pace().intervalMs).toBe(0),
);

test('headers and keys are stored in one form', () => {
  const key = newKey();
  expect(storedOf({ headers: { B: 7, A: ' a ' }, standard_secrets: `${key}\n` })).toBe(
    JSON.stringify({ url, secret: null, headers: { A: 'a', B: '7' }, standard_secrets: [key] }),
  );
});

const owned = 'Host content-length Content-Type Transfer-Encoding Connection Expect Proxy-Authorization';
const ours = 'X-CronEngine-Signature x_cronengine_event_id Webhook-Signature User-Agent';

test.each<[object, RegExp]>([
  ...`${owned} ${ours}`.split(' ').map((name) => [{ headers: { [name]: 's3cret' } }, /belongs to/]),
  ...['s3cret\r\nHost: a', 's3cret\n', 's3cret\0', 's3creté'].map((Key) => [
    { headers: { Key } },
    /^headers\.Key: .*no line break/,
  ]),
  [{ headers: { 'Authorization: Bearer s3cret': 'a' } }, /is not a header's name/],
  [{ headers: { Key: 's3cret', KEY: 's3cret' } }, /given twice/],
  [{ headers: { Key: ' ' } }, /is empty/],
  [{ headers: { Key: 's3cret'.repeat(1001) } }, /at most 20 headers/],
  [{ headers: ['Key: s3cret'] }, /an object of names and values/],
  [{ url: 'https://a:s3cret@example.com/', headers: { authorization: 's3cret' } }, /only one of them/],
  ...['s3cret', `whsec_${'s3cret!'.repeat(8)}`, newKey(23), newKey(65), [newKey(), newKey(), newKey()]].map(
    (standard_secrets) => [{ standard_secrets }, /one or two keys/],
  ),
])('a field that cannot work is refused, and not repeated (%#)', (fields, expected) => {
  const { error } = schemaOf('webhook').safeParse({ url, ...fields });
  const message = error ? describeIssues(error) : 'accepted';
  expect(message).toMatch(expected);
  expect(message).not.toContain('s3cret');
});

const maskOf = (headers: object) => createMask(schemaOf('webhook').parse({ url, headers }).describe());

test.each(['a=b; sid=s3cret+/==; c=d', 'Token token="s3cret+/==", v=1', 'Key ops:s3cret+/=='])(
  'the credential inside %j is hidden when it comes back alone',
  (Key) => {
    expect(maskOf({ Key })('No such key: s3cret+/==.')).toBe('No such key: [hidden].');
  },
);

test('a value too short to be a credential does not garble a status', () => {
  expect(maskOf({ 'X-Version': 2 })('The receiver answered HTTP 422.')).toContain('HTTP 422');
});

test('keys inside an event are found', () => {
  expect(findCredentials({ job: { type: 'webhook', standard_secrets: [newKey()] } })).toEqual(['job']);
});

test("a request has the channel's headers and both kinds of signature, and an echo of them is hidden", async () => {
  const world = await createWorld();
  await world.startWorker();
  const keys = [newKey(24), newKey(64)];
  const basic = Buffer.from('ops:basic-password').toString('base64');
  const headers = { Authorization: 'Bearer bearer-token', 'X-Api-Key': 'api-key', 'X-Up': `Basic ${basic}` };
  const secrets = ['bearer-token', 'api-key', 'basic-password', ...keys.map((key) => key.slice(6))];
  world.receiver.on('/1', (_request, response) => void response.writeHead(401).end(secrets.join(' ')));
  const event = sampleEvent({ id: 'evt.1', job: { name: 'Büro 🔥' } });
  const channel = world.webhook(1, { headers, secret: 'contract', standard_secrets: keys });
  const [receipt] = await world.notifier.enqueue({ tenant: 'acme', event, channels: [channel] });
  const delivery = await world.finished(receipt);

  const [{ body, headers: sent }] = world.receiver.requests;
  expect(body).toBe(JSON.stringify(event));
  expect(sent).toMatchObject({
    authorization: 'Bearer bearer-token',
    'x-api-key': 'api-key',
    'webhook-id': 'evt%2E1',
  });
  for (const key of keys) expect(new Webhook(key).verify(body, sent)).toEqual(event);
  expect(() => new Webhook(newKey()).verify(body, sent)).toThrow(/signature/);
  expect(verifyWebhook({ body, headers: sent, secret: 'contract' })).toEqual(event);

  expect(delivery.attempts[0].response).toBe(secrets.map(() => '[hidden]').join(' '));
  const kept = [await dumpRedis(world.redis.client), ...world.logs].join();
  expect(secrets.filter((secret) => kept.includes(secret))).toEqual([]);
  const onlyStandard = await world.notifier.channels.put(world.webhook(2, { standard_secrets: keys }));
  expect(onlyStandard.signed).toBe(true);
});
