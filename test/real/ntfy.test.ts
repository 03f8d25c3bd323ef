import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { Agent, request } from 'undici';
import { sampleEvent } from '../support/events.js';
import { freePort } from '../support/ports.js';
import { dumpRedis } from '../support/redis.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

const TOKEN = `tk_${'g'.repeat(29)}`;
// A bcrypt hash that no password is known for: only the token is used.
const PASSWORD_HASH = `$2a$10$${'a'.repeat(53)}`;
const numbers = (length: number) => Array.from({ length }, (_, index) => index);

/** The real server with its default limits, unless `options` change them. Anyone may use the topics that start with `open`. */
async function setUp(options: string[] = []) {
  const world = await createWorld();
  const [folder, port] = [mkdtempSync(join(world.directory, 'ntfy-')), await freePort()];
  const files = { ...world.certificate, config: '' };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const words = [
    `serve --config config --listen-http 127.0.0.1:0 --listen-https 127.0.0.1:${port} --cert-file cert --key-file key`,
    `--auth-file users.db --auth-default-access deny-all --auth-users ops:${PASSWORD_HASH}:admin`,
    `--auth-tokens ops:${TOKEN} --auth-access everyone:open*:read-write`,
  ];
  const server = spawn('ntfy', [...words.join(' ').split(' '), ...options], { cwd: folder, stdio: 'ignore' });
  await once(server, 'spawn');
  const closed = once(server, 'close');
  const dispatcher = new Agent({ connect: { ca: world.certificate.cert } });
  world.onEnd(() => Promise.all([dispatcher.destroy(), server.kill(), closed]));

  async function get(path: string) {
    const headers = { authorization: `Bearer ${TOKEN}` };
    return (await request(`https://127.0.0.1:${port}/${path}`, { dispatcher, headers })).body.text();
  }
  await waitFor('ntfy to listen', () => get('v1/health').catch(() => false));

  const channel = (topic: string, fields = {}) => ({
    id: topic.slice(-4),
    type: 'ntfy',
    url: `https://ntfy.receiver.test:${port}/${topic}`,
    ...fields,
  });
  return {
    world,
    channel,
    async deliver(definition: object, event = sampleEvent(), tenant?: string) {
      return world.finished((await world.notifier.enqueue({ tenant, event, channels: [definition] }))[0]);
    },
    async received(topic: string) {
      const lines = (await get(`${topic}/json?poll=1`)).split('\n').filter(Boolean);
      return lines.map((line) => JSON.parse(line));
    },
  };
}

test('a subscriber gets any language as it was written, the link, and a higher priority for a failure', async () => {
  const { world, channel, deliver, received } = await setUp();
  await world.startWorker();
  const topic = 'private-topic-1234';
  const name = 'Büro 請求書 مهمة 🔥 **a** \\n =?UTF-8?B?aGk=?=';
  const longest = { job: { history_url: 'あ'.repeat(3000) }, run: { error: 'あ"'.repeat(3000) } };
  for (const changes of [{ job: { name } }, { type: 'job.recovered' }, longest])
    await deliver(channel(topic, { token: TOKEN }), sampleEvent(changes));

  const [failure, recovery, long] = await received(topic);
  expect(failure.title.replaceAll('\u200b', '')).toBe(`🚨 Job failed: ${name}`);
  expect(failure).toMatchObject({ priority: 4, click: 'https://cronengine.com/jobs/history?id=7' });
  expect([failure.content_type, recovery.priority, long.attachment]).toEqual([undefined, 3, undefined]);
  expect(long.message).toMatch(/Event ID: evt_\d+\nSent by CronEngine$/);
  expect([await dumpRedis(world.redis.client), ...world.logs].join()).not.toMatch(/private-topic|tk_g/);
});

test('a storm arrives as a few digests that name every job', async () => {
  const { world, channel, received } = await setUp();
  const channels = [channel('open', { digest: true })];
  const jobs = numbers(80).map((id) => ({ id, name: `請求書 ${id}.` }));
  await world.notifier.enqueue(jobs.map((job) => ({ event: sampleEvent({ job }), channels })));
  await world.startWorker();
  await world.drained();
  const messages = (await received('open')).map(({ message }) => message);
  expect(messages.length).toBeLessThan(5);
  expect(jobs.filter(({ name }) => !messages.join().includes(name))).toEqual([]);
});

test("a closed topic, a reserved name and a bad token are gone, and many of those lock out nobody's good one", async () => {
  const { world, channel, deliver } = await setUp();
  await world.startWorker();
  const bad = { token: `tk_${'b'.repeat(29)}` };
  const ended = await Promise.all(
    [channel('closed'), channel('docs'), channel('open', bad)].map((each) => deliver(each)),
  );
  expect(ended.map(({ reason, attempts }) => [reason.code, attempts[0].status])).toEqual(
    [403, 400, 401].map((status) => ['channel_gone', status]),
  );

  const careless = world.notifier.tenant('careless');
  await careless.enqueue(
    numbers(40).map((id) => ({ event: sampleEvent(), channels: [channel(`t${id}`, bad)] })),
  );
  const countGone = async () => (await careless.channels.list({ status: 'gone' })).items.length;
  await waitFor('its logins to fail', async () => (await countGone()) >= 6);
  const good = await deliver(channel('good', { token: TOKEN }), sampleEvent(), 'careful');
  expect([good.attempts.map(({ status }) => status), await countGone()]).toEqual([[200], 6]);
});

test("tenants share the server's burst, and none meets a 429", async () => {
  // With no margin, so that one request too early shows.
  const { world, channel } = await setUp(['--visitor-request-limit-burst', '55']);
  await world.startWorker();
  await world.notifier.enqueue(
    numbers(70).map((id) => ({ tenant: id % 7, event: sampleEvent(), channels: [channel(`open${id}`)] })),
  );
  const statuses = () => world.logs.flatMap((line) => JSON.parse(line).status ?? []);
  await waitFor('the burst and a refill', () => statuses().length > 55, 15_000);
  expect(new Set(statuses())).toEqual(new Set([200]));
});

test("a spent day's quota is ours", async () => {
  const { world, channel, deliver } = await setUp(['--visitor-message-daily-limit', '1']);
  await world.startWorker();
  await deliver(channel('open1'));
  const [{ delivery_id }] = await world.notifier.enqueue({
    event: sampleEvent(),
    channels: [channel('open2')],
  });
  const delivery = await waitFor('the shortage', async () => {
    const found = await world.notifier.deliveries.get(delivery_id);
    return found.waiting?.reason === 'shortage' && found;
  });
  expect(delivery).toMatchObject({ attempts: [], waiting: { cause: expect.stringContaining('quota') } });
});
