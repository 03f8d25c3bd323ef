import { createHmac } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { diagnose } from '../../src/operations/doctor.js';
import { generateKey } from '../../src/store/channels/keyring.js';
import { verifyWebhook } from '../../src/index.js';
import { settled } from '../dispatch/support.js';
import { sampleEvent } from '../support/events.js';
import { dumpRedis } from '../support/redis.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

test("sends the contract's body and headers: the same bytes each time, stamped and signed anew", async () => {
  const world = await createWorld();
  const { receiver } = world;
  receiver.on('/11', (_request, response) =>
    receiver.requests.length > 1 ? 204 : void response.writeHead(503, { 'retry-after': '1' }).end('busy'),
  );
  await world.startWorker();
  const event = sampleEvent({ extra: { kept: [1, 'two'] } });
  const [receipt] = await world.notifier.enqueue({
    event,
    channels: [world.webhook(11, { secret: 's3cret' })],
  });
  const delivery = await world.finished(receipt);

  const [first, second] = receiver.requests;
  expect(first.body).toBe(JSON.stringify(event));
  expect(second.body).toBe(first.body);
  expect(second.at - first.at).toBeGreaterThanOrEqual(1000);
  expect(second.headers['x-cronengine-timestamp']).not.toBe(first.headers['x-cronengine-timestamp']);
  for (const { headers, body } of receiver.requests) {
    const digest = createHmac('sha256', 's3cret')
      .update(`${headers['x-cronengine-timestamp']}.${body}`)
      .digest('hex');
    expect(headers).toMatchObject({
      'content-type': 'application/json',
      'x-cronengine-webhook-version': '1',
      'x-cronengine-event-id': event.id,
      'x-cronengine-event-type': 'job.failed',
      'x-cronengine-signature': `v1=${digest}`,
    });
    expect(verifyWebhook({ body, headers, secret: 's3cret' })).toEqual(event);
  }
  expect(delivery).toMatchObject({ state: 'delivered', reason: null, channel_id: '11', event_id: event.id });
  expect(delivery.attempts).toEqual([
    {
      at: expect.stringMatching(/^\d{4}-/),
      address: '127.0.0.1',
      status: 503,
      error: { code: 'http_status', message: 'The receiver answered HTTP 503.' },
      duration_ms: expect.any(Number),
      response: 'busy',
      next_attempt_at: expect.stringMatching(/^\d{4}-/),
    },
    expect.objectContaining({ status: 204, error: null, next_attempt_at: null }),
  ]);
  expect(world.logs.filter((line) => JSON.parse(line).msg === 'attempt')).toHaveLength(2);
});

test('leaves the signature out for a channel with no secret', async () => {
  const world = await createWorld();
  await world.startWorker();
  await world.notifier.enqueue({ event: sampleEvent(), channels: [world.webhook(1, { secret: '' })] });
  await world.drained();
  expect(world.receiver.requests[0].headers).not.toHaveProperty('x-cronengine-signature');
});

describe('the response table', () => {
  test.each([
    ['delivered', 1, [200, 201, 202, 204, 299], 'active'],
    ['failed', 3, [408, 425, 429, 500, 502, 503, 599], 'active'],
    ['failed', 1, [400, 409, 413, 422], 'active'],
    ['failed', 1, [300, 301, 302, 304, 307, 308, 401, 403, 404, 405, 410], 'failing'],
  ])('%s after %i attempts: %j, leaving the channel %s', async (state, attempts, statuses, health) => {
    const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '3' });
    await world.startWorker();
    for (const status of statuses) {
      const location = world.receiver.url('/redirected');
      world.receiver.on(
        `/${status}`,
        (_request, response) => void response.writeHead(status, { location }).end(),
      );
    }
    const channels = statuses.map((status) => world.webhook(status));
    for (const receipt of await world.notifier.enqueue({ event: sampleEvent(), channels })) {
      const delivery = await world.finished(receipt);
      expect(delivery.state).toBe(state);
      expect(delivery.attempts.map(({ status }) => status)).toEqual(
        Array(attempts).fill(Number(receipt.channel_id)),
      );
      expect(world.receiver.to(`/${receipt.channel_id}`)).toHaveLength(attempts);
    }
    expect(world.receiver.to('/redirected')).toEqual([]);
    expect((await world.notifier.channels.list({ status: health })).items).toHaveLength(statuses.length);
  });

  test('retries every kind of network error', async () => {
    const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '2', NOTIFY_TIMEOUT_MS: '50000' });
    const { receiver } = world;
    await world.startWorker();
    world.dns.answers.set('missing.receiver.test', 'nxdomain');
    receiver.on('/connection_error', (_request, response) => void response.destroy());
    const channels = [
      world.webhook('dns_error', { url: receiver.url('/', 'missing.receiver.test') }),
      world.webhook('tls_error', { url: receiver.url('/', 'other-name.test') }),
      world.webhook('connection_error'),
    ];
    for (const receipt of await world.notifier.enqueue({ event: sampleEvent(), channels })) {
      const { reason, attempts } = await world.finished(receipt);
      expect([reason?.code, attempts.length]).toEqual([receipt.channel_id, 2]);
    }
  });

  // Apart from the other errors, which a short deadline would turn into timeouts on a busy machine.
  test('retries a timeout', async () => {
    const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '2', NOTIFY_TIMEOUT_MS: '300' });
    await world.startWorker();
    world.receiver.on('/1', () => undefined);
    const channels = [world.webhook(1, { url: world.receiver.url('/1', '127.0.0.1') })];
    const [receipt] = await world.notifier.enqueue({ event: sampleEvent(), channels });
    const { reason, attempts } = await world.finished(receipt);
    expect([reason?.code, attempts.length]).toEqual(['timeout', 2]);
  });

  test('cuts Retry-After to the cap', async () => {
    const world = await createWorld({ NOTIFY_RETRY_AFTER_MAX_MS: '400', NOTIFY_MAX_ATTEMPTS: '2' });
    world.receiver.on(
      '/1',
      (_request, response) => void response.writeHead(429, { 'retry-after': '9'.repeat(400) }).end(),
    );
    await world.startWorker();
    await world.finished(
      (await world.notifier.enqueue({ event: sampleEvent(), channels: [world.webhook(1)] }))[0],
    );
    const [first, second] = world.receiver.requests;
    expect(second.at - first.at).toBeGreaterThanOrEqual(400);
  });
});

test('a name that turns private between two attempts gets no second request or connection', async () => {
  const world = await createWorld();
  world.receiver.on('/1', () => {
    world.dns.answers.set('hooks.receiver.test', ['127.0.0.1', '127.0.0.2']);
    return 503;
  });
  await world.startWorker();
  const [receipt] = await world.notifier.enqueue({ event: sampleEvent(), channels: [world.webhook(1)] });
  const { state, reason, attempts } = await world.finished(receipt);
  expect([state, reason?.code, attempts.length]).toEqual(['failed', 'blocked_destination', 2]);
  expect(reason?.message).toMatch(/hooks\.receiver\.test resolves to .*127\.0\.0\.2 is a loopback address/);
  expect([world.receiver.requests.length, world.receiver.connections]).toEqual([1, 1]);
});

test("a stored channel is judged again by the worker's own policy", async () => {
  const world = await createWorld();
  await world.startWorker({ NOTIFY_BLOCKED: 'receiver.test' });
  const [receipt] = await world.notifier.enqueue({ event: sampleEvent(), channels: [world.webhook(1)] });
  expect((await world.finished(receipt)).reason?.code).toBe('blocked_destination');
  expect(world.receiver.connections).toBe(0);
  expect(await world.notifier.channels.get(1)).toMatchObject({
    status: 'failing',
    reason: { code: 'blocked_destination' },
  });
});

test('a corrected URL and a new secret reach a retry that is already waiting', async () => {
  const world = await createWorld({ NOTIFY_BACKOFF_BASE_MS: '600000', NOTIFY_BACKOFF_MAX_MS: '600000' });
  world.receiver.on('/1', () => 500);
  await world.startWorker();
  const [receipt] = await world.notifier.enqueue({ event: sampleEvent(), channels: [world.webhook(1)] });
  await settled(world, 0);
  expect(world.receiver.to('/1')).toHaveLength(1);
  await world.notifier.channels.put(world.webhook(1, { url: world.receiver.url('/mended'), secret: 'new' }));
  expect((await world.finished(receipt)).state).toBe('delivered');
  expect(verifyWebhook({ ...world.receiver.to('/mended')[0], secret: 'new' }).id).toBe(receipt.event_id);
});

test('a worker with a wrong key takes no work, is not ready, and is named by doctor', async () => {
  const world = await createWorld();
  const [receipt] = await world.notifier.enqueue({ event: sampleEvent(), channels: [world.webhook(1)] });
  await world.inbox.add('message', { event: sampleEvent(), channels: [1] });
  await world.stream({ event: sampleEvent(), channels: [1] });
  const wrong = await world.spawnWorker({ NOTIFY_ENCRYPTION_KEYS: generateKey() });
  await waitFor('its complaint', () => wrong.output.stdout.includes('it takes no work'));
  const readiness = await fetch(`${wrong.url}/readyz`);
  expect([readiness.status, await readiness.text()]).toEqual([
    503,
    expect.stringContaining('NOTIFY_ENCRYPTION_KEYS'),
  ]);
  expect((await diagnose(world.environment)).findings).toContainEqual(
    expect.objectContaining({
      ok: false,
      message: expect.stringMatching(`process ${wrong.child.pid}.*takes no work`),
    }),
  );
  expect(await world.notifier.overview()).toMatchObject({
    workers: 0,
    pending: 1,
    queues: [{ backlog: 1 }, { backlog: 2 }],
  });

  await world.startWorker();
  await world.drained();
  expect(world.receiver.requests).toHaveLength(3);
  expect((await world.context.queues.deliveries.getJob(receipt.delivery_id!))?.attemptsStarted).toBe(1);
});

test('a lost key stops only its own channels, until a worker that has it takes over', async () => {
  const world = await createWorld();
  const [first, second] = [world.environment.NOTIFY_ENCRYPTION_KEYS, generateKey()];
  const both = { NOTIFY_ENCRYPTION_KEYS: `${second},${first}` };
  await world.notifier.channels.put(world.webhook('open'));
  await world.connect(both).notifier.channels.put(world.webhook('sealed'));
  const lacking = await world.startWorker();
  const [held, sent] = await world.notifier.enqueue({ event: sampleEvent(), channels: ['sealed', 'open'] });
  expect((await world.finished(sent)).state).toBe('delivered');

  await world.spawnWorker(both);
  await waitFor('the first to stand down', async () => (await fetch(`${lacking.url}/readyz`)).status === 503);
  expect(await world.finished(held)).toMatchObject({ state: 'delivered', attempts: [{ status: 200 }] });
});

test('no secret or URL path is in Redis, a log line or a metric, even when the receiver echoes them', async () => {
  const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '2' });
  const [secret, path, query, password] = ['whsec-ÄÖ/+9f31', 'T0PSECRETPATH', 'QUERYTOKEN77', 'PASSWORD4242'];
  const url = world.receiver.url(`/in/${path}?token=${query}`).replace('://', `://user:${password}@`);
  let basic = '';
  world.receiver.on(`/in/${path}?token=${query}`, ({ path: echoed, headers }, response) => {
    basic = headers.authorization!.slice('Basic '.length);
    // The second echo lies across the end of the part that is kept.
    response
      .writeHead(500)
      .end(`Cannot POST ${echoed} ${basic} ${secret} ${password} ${'.'.repeat(950)}${echoed.repeat(9)}`);
  });
  const worker = await world.startWorker();
  const channel = { type: 'webhook', url, secret };
  await world.notifier.enqueue({
    event: sampleEvent(),
    channels: [{ id: 1, ...channel }, { id: 2, ...channel, secert: secret }, url],
  });
  for (const data of [
    { event: sampleEvent(), channels: [{ id: 3, ...channel }] },
    { event: sampleEvent(), channels: [{ id: 4, ...channel, url: url.replace('https', 'http') }] },
    { event: { id: 'broken', channel }, channels: [{ id: 5, ...channel }] },
    [{ event: sampleEvent(), channels: [url] }, { channels: { [url]: secret } }],
    JSON.stringify({ event: sampleEvent(), channels: [{ id: 6, ...channel }] }),
  ]) {
    await world.inbox.add('message', data);
  }
  await world.drained();

  const [{ attempts }] = (await world.notifier.deliveries.list({ channel: 1 })).items;
  expect(attempts[0].response).toMatch(
    /^Cannot POST \[hidden\]\?\[hidden\] \[hidden\] \[hidden\] \[hidden\] \.+/,
  );
  expect(Buffer.byteLength(attempts[0].response!)).toBe(1024);
  expect(Buffer.from(basic, 'base64').toString()).toBe(`user:${password}`);
  const metrics = await (await fetch(`${worker.url}/metrics`)).text();
  const everything = [await dumpRedis(world.redis.client), ...world.logs, metrics].join('\n');
  expect(everything).toContain('Nightly invoice sync');
  for (const credential of ['whsec', 'T0PSE', 'QUERYT', password, basic])
    expect(everything).not.toContain(credential);
});
