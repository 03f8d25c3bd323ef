import { describe, expect, test } from '@jest/globals';
import { parseDefinition } from '../../src/store/channels/definition.js';
import { createDestinationPolicy } from '../../src/index.js';
import { readCall } from '../../src/intake/read-call.js';
import { providers } from '../../src/providers/registry.js';
import { openAdmin } from '../admin/admin.js';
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

  test('is refused, and reaches no refusal, board, log or stored job', async () => {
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
    expect(body.receipts.filter(({ status }) => status !== 'rejected')).toEqual([]);
    expect(body.receipts[1].reason.message).toMatch(/^event\.channels\[0\]: .*beside event/);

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
    expect(plan.candidates[0].event).toEqual(event);
    expect(plan.channels).toEqual(channels.map((id) => ({ id })));
  });
});
