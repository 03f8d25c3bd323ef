import { expect, test } from '@jest/globals';
import { generateKey, Keyring } from '../../src/store/channels/keyring.js';
import { pruneHistory } from '../../src/store/deliveries/retention.js';
import { toRetryableRecord } from '../../src/intake/inbox-record.js';
import { deliver, openAdmin } from '../admin/admin.js';
import { arrivals, jobKey, send } from '../dispatch/support.js';
import { report } from '../store/incidents/support.js';
import { sampleEvent } from '../support/events.js';
import { dumpRedis } from '../support/redis.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();
const CHANNEL = '{cronengine}:channel:1';

test('a bug on the way out fails the delivery after three tries, quotes nothing, and can be replayed', async () => {
  const world = await createWorld();
  let tries = 0;
  const crash = () => {
    tries++;
    throw new TypeError('Invalid URL https://example.com/TOPSECRET.js:1');
  };
  const broken = await world.startWorker(
    {},
    { egress: { send: crash, capacity: Infinity, close: () => undefined } },
  );
  const [receipt] = await send(world, world.webhook(1), 1, 'job.failed');
  const { id, state, reason } = await world.finished(receipt);
  expect([state, reason?.code, tries]).toEqual(['failed', 'internal_error', 3]);
  expect(reason?.message).toMatch(/in 3 tries\. TypeError at [\w.-]+\.ts:\d+\.$/);
  expect([await dumpRedis(world.redis.client), ...world.logs].join()).not.toContain('TOPSECRET');
  expect((await world.notifier.channels.get(1)).status).toBe('active');

  await broken.stop();
  await world.notifier.deliveries.replay(id);
  expect(await world.redis.client.hget(jobKey(receipt), 'faults')).toBeNull();
  await world.startWorker();
  expect((await world.finished(receipt)).state).toBe('delivered');
});

test('a damaged record fails its own delivery, stops no other, and can be replayed once it is mended', async () => {
  const world = await createWorld();
  const { client } = world.redis;
  const damages: Record<string, (key: string, channel: string) => [string, Record<string, string>]> = {
    'data that is not JSON': (key) => [key, { data: '{' }],
    'data with no event': (key) => [key, { data: '{"format":1,"channel":"1"}' }],
    'a sealed text that does not open': (_key, channel) => [
      channel,
      { sealed: `${world.context.keyring.ids[0]}.AAAA` },
    ],
    'learned fields that are not JSON': (_key, channel) => [channel, { learned: '{' }],
    'a reason that is not JSON': (_key, channel) => [channel, { failures: '1', reason: '{' }],
  };
  const cases = [];
  for (const [name, damage] of Object.entries(damages)) {
    const [failed, recovered] = [
      ...(await send(world, world.webhook(name.replaceAll(' ', '-')), 1, 'job.failed')),
      ...(await send(world, name.replaceAll(' ', '-'), 1, 'job.recovered')),
    ];
    const [key, fields] = damage(jobKey(failed), `{cronengine}:channel:${failed.channel_id}`);
    cases.push({ name, failed, recovered, key, fields, before: await client.hgetall(key) });
    await client.hset(key, fields);
  }
  const [healthy] = await send(world, world.webhook('healthy'));
  await world.startWorker();
  await world.drained(40_000);
  expect(arrivals(world).sort()).toEqual(
    [healthy, cases[0].recovered, cases[1].recovered].map(({ event_id }) => event_id).sort(),
  );
  expect((await world.notifier.deliveries.list()).items).toHaveLength(11);

  for (const { name, failed, key, fields, before } of cases) {
    expect([name, (await world.finished(failed)).reason?.code]).toEqual([name, 'internal_error']);
    for (const field of Object.keys(fields))
      await (field in before ? client.hset(key, field, before[field]) : client.hdel(key, field));
    if (key === jobKey(failed))
      expect(await world.notifier.deliveries.replayMany({ channel: failed.channel_id! })).toMatchObject({
        replayed: 0,
        superseded: 1,
      });
    await world.notifier.deliveries.replay(failed.delivery_id!);
    expect([name, (await world.finished(failed)).state]).toEqual([name, 'delivered']);
  }
});

test("a newer release's delivery or channel waits for a newer worker, however often it is tried", async () => {
  const world = await createWorld();
  const { client } = world.redis;
  const [[delivery], [channel]] = [await send(world, world.webhook(2)), await send(world, world.webhook(1))];
  await client.hset(jobKey(delivery), 'data', '{"format":2}');
  const settings = { url: world.receiver.url('/1'), added: true };
  await client.hset(
    CHANNEL,
    'sealed',
    world.context.keyring.seal('1', JSON.stringify({ type: 'webhook', settings })),
  );
  await world.startWorker();
  for (const receipt of [delivery, channel]) {
    await waitFor('a first try', () => client.hget(jobKey(receipt), 'failedReason'));
    expect(await client.hmget(jobKey(receipt), 'failedReason', 'faults')).toEqual([
      expect.stringContaining('Upgrade this worker'),
      null,
    ]);
  }
});

test('an inbox job that meets a damaged record is set aside sealed, stops no other, and can be retried', async () => {
  const world = await createWorld();
  const reportOf = (id: number) => {
    const { job, run } = sampleEvent({ job: { id } });
    return { job, run, notify: [{ channel: world.webhook(id, { secret: 'TOPSECRET' }) }] };
  };
  await world.redis.client.set('{cronengine}:runs:1', 'damaged');
  const { id } = await world.inbox.add('tick', [reportOf(1), reportOf(2)]);
  await world.inbox.add('run', reportOf(3));
  await world.startWorker();
  await world.drained();
  expect(world.receiver.requests.map(({ path }) => path).sort()).toEqual(['/2', '/3']);
  expect((await world.inbox.getJob(id!))?.failedReason).toMatch(/in 3 tries.*WRONGTYPE.*Retry this job/);
  expect(await dumpRedis(world.redis.client)).not.toContain('TOPSECRET');

  await world.redis.client.del('{cronengine}:runs:1');
  const { call } = await openAdmin(world);
  expect((await call('PUT /board/api/queues/inbox/retry/failed')).body.retried).toBe(1);
  await world.drained();
  expect(world.receiver.requests.map(({ path }) => path).sort()).toEqual(['/1', '/2', '/3']);
  expect((await world.inbox.getJob(id!))?.data).not.toHaveProperty('sealed');
});

test.each(['channel:bad', 'order:7:bad'])(
  'a damaged %s keeps no other channel from being told, nor its own once it is mended',
  async (key) => {
    const world = await createWorld();
    const rules = ['first', 'bad', 'last'].map((id) => ({ channel: world.webhook(id) }));
    await world.redis.client.set(`{cronengine}:${key}`, 'damaged');
    await world.startWorker();
    await world.inbox.add('run', report(1, false, rules));
    await world.drained();
    expect([
      world.receiver.requests.map(({ path }) => path).sort(),
      await world.inbox.getFailedCount(),
    ]).toEqual([['/first', '/last'], 1]);
    await world.redis.client.del(`{cronengine}:${key}`);
    await world.inbox.add('run', report(2, false, rules));
    await world.drained();
    expect(
      world.receiver.requests.slice(2).map(({ path, body }) => [path, JSON.parse(body).incident.failures]),
    ).toEqual([['/bad', 2]]);
  },
);

test('a job that was set aside under a key that is gone keeps its copy, and does not block the inbox', async () => {
  const world = await createWorld();
  const data = toRetryableRecord(report(1, false, []), new Keyring([generateKey()]));
  await world.inbox.add('retried', data);
  await world.inbox.add('run', report(1, false, [{ channel: world.webhook(1) }]));
  await world.startWorker();
  await world.drained();
  expect(await world.inbox.getFailed()).toMatchObject([
    { data, failedReason: expect.stringContaining('NOTIFY_ENCRYPTION_KEYS') },
  ]);
  expect(world.receiver.requests).toHaveLength(1);
});

test("someone else's jobs in the deliveries queue fail, can be removed, and do not stop pruning", async () => {
  const world = await createWorld();
  const { client } = world.redis;
  const queue = world.context.queues.deliveries;
  for (const data of [{ format: 1 }, { format: 'pdf', event: 'x' }, 'text', null])
    await queue.add('stray', data, { attempts: 9 });
  await queue.add('stray', { format: 1 }, { jobId: 'd0000000000001' });
  await client.hset(`{cronengine}:deliveries:${(await queue.add('stray', {})).id}`, 'data', '{');
  const later = await queue.add('stray', {}, { delay: 3_600_000 });
  await queue.upsertJobScheduler('nightly', { pattern: '0 0 29 2 *' });
  // Its age is read from its id, which would put its tries a minute apart.
  await client.hset('{cronengine}:deliveries:d0000000000001', 'faults', 2);
  await world.startWorker();
  const { id } = await deliver(world, 1, 400);
  await waitFor('all to fail', async () => (await queue.getFailedCount()) === 7);

  const { call } = await openAdmin(world);
  const remove = async (path: string) => (await call(`PUT /board/api/queues/deliveries/${path}`)).status;
  expect([await remove(`${later.id}/clean`), await remove('1/clean'), await remove(`${id}/clean`)]).toEqual([
    204, 204, 403,
  ]);
  expect(await remove('job-schedulers/nightly/remove')).toBeLessThan(300);

  const failed = '{cronengine}:deliveries:failed';
  await client.zunionstore(failed, 1, failed, 'WEIGHTS', 0.5);
  await pruneHistory(world.context.store, world.settingsWith());
  expect(Object.values(await queue.getJobCounts()).filter(Boolean)).toEqual([]);
  expect((await world.notifier.deliveries.list()).items).toEqual([]);
});
