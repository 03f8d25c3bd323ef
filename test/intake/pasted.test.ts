import { describe, expect, test } from '@jest/globals';
import { parseDefinition } from '../../src/store/channels/definition.js';
import { createDestinationPolicy } from '../../src/index.js';
import { readCall } from '../../src/intake/read-call.js';
import { putChannels } from '../../src/store/channels/writes.js';
import { providers } from '../../src/providers/registry.js';
import { openAdmin } from '../admin/admin.js';
import { examples } from '../providers/chat/channels.js';
import { sampleEvent } from '../support/events.js';
import { dumpRedis } from '../support/redis.js';
import { useWorld } from '../support/world.js';
import urls from '../vectors/urls.json' with { type: 'json' };

const createWorld = useWorld();
const policy = createDestinationPolicy();
const define = (url: string) => parseDefinition({ id: 1, type: 'webhook', url }, policy);

describe("a password in a channel's URL", () => {
  test.each([
    'https://cron.bot:2024#x@hooks.example.com/a',
    'https://cron.bot:2024/x#y@hooks.example.com/a',
    'https://cron.bot:#x@hooks.example.com/a',
    'https://cron.bot#2024@hooks.example.com/a',
    'https://ops:pw@cron.bot#2024@hooks.example.com/a',
    ' HTTPS://ops:pw#77x@hooks.example.com/a',
    'https://ops:pw/77x@hooks.example.com/a',
    'https://ops:pw?77x@hooks.example.com/a',
    'https://ops:pw\\77x@hooks.example.com/a',
    'https://ops:2024/x@hooks.example.com/a',
    'https://ops:p@pw?77x@hooks.example.com/a',
  ])('%s is refused with the way to escape it, and is not repeated', (url) => {
    const message = expect.stringMatching(/^url: .* # as %23, \/ as %2F, \? as %3F/);
    expect(define(url)).toEqual({ id: '1', refusal: { code: 'invalid_channel', message } });
    expect(policy.checkUrl(url)).toMatchObject({
      allowed: false,
      reason: { message: expect.stringContaining('%23') },
    });
    expect(JSON.stringify([define(url), policy.checkUrl(url)])).not.toMatch(/cron|2024|ops|pw|77x/);
  });

  test('is taken once escaped, as is an @ in a path or query', () => {
    const allowed = [
      'https://cron.bot:2024%23x%2F%3F@hooks.example.com/a',
      'https://example.com/@team/hook',
      'https://example.com:8443/users/a@example.org',
      'https://ops:p@ss@example.com?to=a@example.org',
      'https://[2606:4700:4700::1111]/a@b',
      ...urls.filter((vector) => vector.allowed).map(({ url }) => url),
    ];
    expect(allowed.filter((url) => 'refusal' in define(url))).toEqual([]);
  });

  test('does not keep a channel that is already stored from opening', () => {
    const settings = { url: 'https://cron.bot:2024#x@hooks.example.com/a', secret: null };
    expect(providers.get('webhook')?.safeParse(settings).success).toBe(true);
  });
});

describe('an invisible character', () => {
  const parse = (fields: object) => parseDefinition({ id: 1, ...fields }, policy);
  const { webhook, telegram } = examples;

  test.each(Object.keys(examples))('is taken out of each field of a %s channel', (type) => {
    const fields = { type, ...examples[type] };
    delete fields.secret;
    for (const mark of ['\u200b', '\u200d', '\u202a', '\ufeff', '\xad', '\u2060', '\x7f']) {
      const pasted = Object.entries(fields).map(([key, value]) => [
        key,
        mark + [...String(value), ' '].join(mark),
      ]);
      expect(parse(Object.fromEntries(pasted)).sender.settings).toEqual(parse(fields).sender.settings);
    }
  });

  test("is taken out of a header's value, but is part of an emoji in a secret", () => {
    const { sender } = parse({
      ...webhook,
      type: 'webhook',
      headers: { Key: 'a\u200b' },
      secret: '👩\u200d💻',
    });
    expect(sender.settings).toMatchObject({ headers: { Key: 'a' }, secret: '👩\u200d💻' });
  });

  test.each([
    [{ ...webhook, type: 'webhook', secret: 's3cret\u200b' }, 'secret: has an invisible character (U+200B)'],
    [{ ...telegram, type: 'telegram', chat_id: '\u2212100123' }, 'not ASCII (U+2212)'],
    [
      { type: 'email', to: 'jürgen@example.com' },
      'to: has a character that is not ASCII (U+00FC) before the @',
    ],
    [{ type: 'email', to: 'a%b@example.com' }, 'to: has the mark "%" before the @'],
    [{ type: 'email', to: 'a..b@example.com' }, 'to: has a misplaced dot'],
    [{ type: 'email', to: 'a@example.com, b@example.com' }, 'to: has more than one @'],
    [{ type: 'email', to: 'a@example,com' }, 'other than a domain after the @'],
    [{ type: 'email', to: `${'a'.repeat(65)}@example.com` }, '64 before the @'],
  ])('or any other cause is named in the refusal of %j', (fields, cause) => {
    expect(parse(fields).refusal.message).toContain(cause);
  });
});

test('an id that no new channel may take, and a pasted value, keep working where they are stored', async () => {
  const world = await createWorld();
  const { channels, enqueue } = world.notifier;
  await world.startWorker();
  for (const id of ['.', '..', 'a\u200b']) {
    const url = world.receiver.url('/in%E2%80%8B');
    await expect(channels.put({ id, type: 'webhook', url })).rejects.toMatchObject({
      code: 'invalid_channel',
      message: expect.stringMatching(/^id: (cannot be \. or \.\.|has an invisible character)/),
    });
    // Past that check, as one that is already stored.
    const sender = providers
      .get('webhook')!
      .parse({ url: world.receiver.url('/in\u200b'), secret: 'a\u200b' });
    await putChannels(world.context.store, world.context.keyring, [{ id, type: 'webhook', sender }]);
    await channels.update(id, { headers: { Team: 'ops' } });
    for (const channel of [id, { id, type: 'webhook', url }]) {
      const [receipt] = await enqueue({ event: sampleEvent(), channels: [channel] });
      expect((await world.finished(receipt)).state).toBe('delivered');
    }
    expect(await channels.get(id)).toMatchObject({ id });
    await channels.delete(id);
  }
  expect(world.receiver.requests.map(({ path }) => path)).toEqual(Array(6).fill('/in%E2%80%8B'));
});

describe('a credential in the wrong place', () => {
  const SECRET = 'TOPSECRET0123456789abcdef';
  const url = `https://example.com/hook/${SECRET}`;
  const definition = { id: 1, type: 'webhook', url };
  const { job, run } = sampleEvent();
  const inEvent = (fields: object) => ({ event: sampleEvent({ ...fields }), channels: [1] });
  const inRule = (fields: object) => ({ job, run, notify: [{ channel: 1, ...fields }] });
  const asIds = [
    url,
    url.replaceAll('/', '\\/'),
    encodeURIComponent(url),
    `example.com/api/${SECRET}`,
    `/services/T0001/B0001/${SECRET}`,
    `123456789012345678/${SECRET.repeat(3)}`,
    `"7000000001:AAE${SECRET}abcdefg"`,
  ];
  const misplaced = [
    { event: sampleEvent({ channels: [definition] }) },
    inEvent({ channels: [definition] }),
    inEvent({ channels: [url] }),
    inEvent({ channel: definition }),
    inEvent({ job: { notify: [{ channel: { id: 1, secret: SECRET } }] } }),
    inEvent({ run: { target: { type: 'Telegram', bot_token: SECRET } } }),
    ...['version', 'type', 'created_at'].map((field) => ({
      event: { ...sampleEvent(), [field]: url },
      channels: [1],
    })),
    ...['on', 'threshold', 'repeat_every'].flatMap((field) => [
      inRule({ [field]: url }),
      inRule({ [field]: [SECRET] }),
    ]),
    { ...inRule({}), job: { ...job, id: url } },
    { ...inRule({}), run: { ...run, success: url, fired_at: SECRET } },
    ...asIds.map((id) => ({ event: sampleEvent(), channels: [id, { ...definition, id }] })),
  ];

  test('is left out, and reaches no refusal, board, log or stored job', async () => {
    const world = await createWorld();
    const { call } = await openAdmin(world);
    await world.notifier.channels.put(world.webhook(1));
    await world.inbox.addBulk(misplaced.map((data) => ({ name: 'message', data })));
    const board = async (queue: string) =>
      (await call(`GET /board/api/queues?activeQueue=${queue}&status=latest&jobsPerPage=100`)).text;
    const unread = await board('inbox');
    const { body } = await call('POST /v1/messages', misplaced);
    expect(unread.match(/.{0,60}TOPSECRET/g)).toBeNull();
    expect(unread).toContain('[hidden]');
    const reasons = body.receipts.flatMap(({ reason }) => reason?.message ?? []);
    expect(reasons).toHaveLength(misplaced.length + asIds.length);
    expect(reasons[1]).toMatch(/event\.channels: .*beside event/);

    await world.startWorker();
    await world.drained();
    const places = [JSON.stringify(body), await board('inbox'), await board('deliveries'), ...world.logs];
    const shown = [...places, await dumpRedis(world.redis.client)].join();
    expect(shown.match(/.{0,60}TOPSECRET/g)).toBeNull();
  });

  test("does not stay in an inbox job when it is in a run report's fields that are left out", async () => {
    const world = await createWorld();
    await world.inbox.add('message', { job: { ...job, channels: [definition] }, run, notify: [] });
    await world.startWorker();
    await world.drained();
    expect(await world.inbox.getFailedCount()).toBe(0);
    expect(await dumpRedis(world.redis.client)).not.toContain(SECRET);
  });

  test("is told from the producer's own fields and ids", () => {
    const event = sampleEvent({
      channels: ['email', 11],
      job: { type: 'webhook', notify: { runbook: url }, trigger: { id: 3, type: 'webhook', url } },
    });
    const uuid = '550e8400-e29b-41d4-a716-446655440000';
    const channels = [
      'acme.com/alerts',
      'acme.com/team/7',
      'ops@acme.com',
      `12345:${uuid}`,
      `acme/${uuid}`,
      `acme.com/channels/${uuid}`,
      'https-checks',
      'user:ops@acme.com/slack',
      'acme.com?team=1',
    ];
    const { plan } = readCall({ event, channels }, policy, 0).messages[0];
    expect(plan.event).toEqual(event);
    expect(plan.channels).toEqual(channels.map((id) => ({ id })));
  });
});
