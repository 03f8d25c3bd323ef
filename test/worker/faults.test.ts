import { expect, test } from '@jest/globals';
import { createEgress } from '../../src/egress/egress.js';
import { generateKey, Keyring } from '../../src/store/channels/keyring.js';
import { pruneHistory } from '../../src/store/deliveries/retention.js';
import { toRetryableRecord } from '../../src/intake/inbox-record.js';
import { deliver, openAdmin } from '../admin/admin.js';
import { arrivals, send } from '../dispatch/support.js';
import { report } from '../store/incidents/support.js';
import { sampleEvent } from '../support/events.js';
import { dumpRedis } from '../support/redis.js';
import {
  ageHistory,
  damageChannel,
  damageDefinition,
  damageDelivery,
  damageLearnedFields,
  damageRuns,
} from '../support/stored.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

test('a bug on the way out fails the delivery after three tries, quotes nothing, and can be replayed', async () => {
  const world = await createWorld();
  let tries = 0;
  const egress = createEgress(world.settingsWith(), world.certificate.cert);
  const crash: typeof egress.send = (...request) => {
    if (++tries > 4) return egress.send(...request);
    throw new TypeError('Invalid URL https://example.com/TOPSECRET.js:1');
  };
  await world.startWorker({}, { egress: { ...egress, send: crash } });
  const [receipt] = await send(world, world.webhook(1), 1, 'job.failed');
  const { id, state, reason } = await world.finished(receipt);
  expect([state, reason?.code, tries]).toEqual(['failed', 'internal_error', 3]);
  expect(reason?.message).toMatch(/in 3 tries\. TypeError at [\w.-]+\.ts:\d+\.$/);
  expect([await dumpRedis(world.redis.client), ...world.logs].join()).not.toContain('TOPSECRET');
  expect((await world.notifier.channels.get(1)).status).toBe('active');

  // It has three tries again.
  await world.notifier.deliveries.replay(id);
  expect([(await world.finished(receipt)).state, tries]).toEqual(['delivered', 5]);
});

test('a damaged record fails its own delivery, stops no other, and can be replayed once it is mended', async () => {
  const world = await createWorld();
  const [{ client }, { deliveries }] = [world.redis, world.notifier];
  const damages = {
    'data-not-json': (id: string) => damageDelivery(client, id),
    'data-with-no-event': (id: string) => damageDelivery(client, id, '{"channel":"1"}'),
    sealed: () => damageDefinition(client, 'sealed', `${world.context.keyring.ids[0]}.AAAA`),
    learned: () => damageLearnedFields(client, 'learned'),
  };
  const [cases, unharmed] = [[], await send(world, world.webhook('healthy'))];
  for (const [name, damage] of Object.entries(damages)) {
    const [failed] = await send(world, world.webhook(name), 1, 'job.failed');
    if (name.startsWith('data')) unharmed.push(...(await send(world, name, 1, 'job.recovered')));
    cases.push({ name, failed, mend: await damage(failed.delivery_id!) });
  }
  await world.startWorker();
  await world.drained(40_000);
  expect(arrivals(world).sort()).toEqual(unharmed.map(({ event_id }) => event_id).sort());
  expect((await deliveries.list()).items).toHaveLength(7);

  for (const { name, failed, mend } of cases) {
    expect([name, (await world.finished(failed)).reason?.code]).toEqual([name, 'internal_error']);
    await mend();
    if (name.startsWith('data'))
      expect(await deliveries.replayMany({ channel: name })).toMatchObject({ replayed: 0, superseded: 1 });
    await deliveries.replay(failed.delivery_id!);
    expect([name, (await world.finished(failed)).state]).toEqual([name, 'delivered']);
  }
});

test('a channel with a field of a newer release waits for a newer worker, and Bull Board says so', async () => {
  const world = await createWorld();
  const [{ client }, { keyring, queues }] = [world.redis, world.context];
  const [{ delivery_id }] = await send(world, world.webhook(1));
  const settings = { url: world.receiver.url('/1'), added: true };
  await damageDefinition(client, '1', keyring.seal('1', JSON.stringify({ type: 'webhook', settings })));
  await world.startWorker();
  const shown = async () => (await queues.deliveries.getJob(delivery_id!))?.failedReason;
  expect(await waitFor('a first try', shown)).toMatch(/^Waiting, not failed: .*Upgrade this worker/);
});

test('an inbox job that meets a damaged record is set aside sealed, stops no other, and can be retried', async () => {
  const world = await createWorld();
  const reportOf = (id: number) => {
    const { job, run } = sampleEvent({ job: { id } });
    return { job, run, notify: [{ channel: world.webhook(id, { secret: 'TOPSECRET' }) }] };
  };
  const mend = await damageRuns(world.redis.client, 1);
  const { id } = await world.inbox.add('tick', [reportOf(1), reportOf(2)]);
  await world.inbox.add('run', reportOf(3));
  await world.startWorker();
  await world.drained();
  expect(world.receiver.requests.map(({ path }) => path).sort()).toEqual(['/2', '/3']);
  expect((await world.inbox.getJob(id!))?.failedReason).toMatch(/in 3 tries.*WRONGTYPE.*Retry this job/);
  expect(await dumpRedis(world.redis.client)).not.toContain('TOPSECRET');

  await mend();
  const { call } = await openAdmin(world);
  expect((await call('PUT /board/api/queues/inbox/retry/failed')).body.retried).toBe(1);
  await world.drained();
  expect(world.receiver.requests.map(({ path }) => path).sort()).toEqual(['/1', '/2', '/3']);
  expect((await world.inbox.getJob(id!))?.data).not.toHaveProperty('sealed');
});

test('a damaged channel keeps no other from being told, nor itself once it is mended', async () => {
  const world = await createWorld();
  const rules = ['first', 'bad', 'last'].map((id) => ({ channel: world.webhook(id) }));
  const mend = await damageChannel(world.redis.client, 'bad');
  await world.startWorker();
  await world.inbox.add('run', report(1, false, rules));
  await world.drained();
  expect([
    world.receiver.requests.map(({ path }) => path).sort(),
    await world.inbox.getFailedCount(),
  ]).toEqual([['/first', '/last'], 1]);
  await mend();
  await world.inbox.add('run', report(2, false, rules));
  await world.drained();
  expect(
    world.receiver.requests.slice(2).map(({ path, body }) => [path, JSON.parse(body).incident.failures]),
  ).toEqual([['/bad', 2]]);
});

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
  await damageDelivery(client, (await queue.add('stray', {}, { priority: 5 })).id!);
  const later = await queue.add('stray', {}, { delay: 3_600_000 });
  await queue.upsertJobScheduler('nightly', { pattern: '0 0 29 2 *' });
  await world.startWorker();
  const { id } = await deliver(world, 1, 400);
  await waitFor('all to fail', async () => (await queue.getFailedCount()) === 7);

  const { call } = await openAdmin(world);
  const remove = async (path: string) => (await call(`PUT /board/api/queues/deliveries/${path}`)).status;
  expect([await remove(`${later.id}/clean`), await remove('1/clean'), await remove(`${id}/clean`)]).toEqual([
    204, 204, 403,
  ]);
  expect(await remove('job-schedulers/nightly/remove')).toBeLessThan(300);

  await ageHistory(client);
  await pruneHistory(world.context.store, world.settingsWith());
  expect(Object.values(await queue.getJobCounts()).filter(Boolean)).toEqual([]);
  expect((await world.notifier.deliveries.list()).items).toEqual([]);
});
