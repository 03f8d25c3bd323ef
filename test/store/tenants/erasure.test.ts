import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { Worker } from 'bullmq';
import { toInboxRecord, toRetryableRecord, unsealMessages } from '../../../src/intake/inbox-record.js';
import { beginErasure } from '../../../src/store/tenants/tenants.js';
import { hold, LONG_BACKOFF, settled } from '../../dispatch/support.js';
import { noticesOf, report } from '../incidents/support.js';
import { sampleEvent } from '../../support/events.js';
import { dumpRedis } from '../../support/redis.js';
import { damageChannel, isErasureAtHeldJobs, leftovers } from '../../support/stored.js';
import { waitFor } from '../../support/wait.js';
import { useWorld, type World } from '../../support/world.js';

const createWorld = useWorld(['--rdbcompression', 'no']);
const SETTINGS = { ...LONG_BACKOFF, NOTIFY_TIMEOUT_MS: '50000', NOTIFY_TENANT_CONCURRENCY: '4' };

/** The snapshot's own bytes too, which keep what is only marked as deleted. */
async function dumpAll({ redis: { client } }: World) {
  await client.save();
  const [[, folder], [, name]] = [
    await client.config('GET', 'dir'),
    await client.config('GET', 'dbfilename'),
  ];
  return (await dumpRedis(client)) + readFileSync(join(folder, name), 'latin1');
}

const tracesOf = async (world: World, word: string) =>
  (await dumpAll(world)).match(new RegExp(`.{0,40}${word}.{0,40}`, 'gi')) ?? [];

/** Everything that it writes of the tenant holds the tenant's id. */
function messagesOf(world: World, tenant: string) {
  const hook = (id: string) => ({
    id: `${tenant}-${id}`,
    type: 'webhook',
    url: world.receiver.url(`/${tenant}/${id.replace(/\d+$/, '')}`, `${tenant}.receiver.test`),
  });
  const runOf = (jobId: number, runId: number, success: boolean, channel: unknown, rule = {}) => {
    const message = report(runId, success, [{ channel, ...rule }], jobId);
    return { ...message, tenant, job: { ...message.job, name: `Job of ${tenant}` } };
  };
  return { hook, runOf };
}

/** Gives a tenant some of all that can be stored. */
async function fill(world: World, tenant: string) {
  const { hook, runOf } = messagesOf(world, tenant);
  const own = world.notifier.tenant(tenant);
  for (const [path, status] of Object.entries({ well: 200, down: 503, dead: 404 }))
    world.receiver.on(
      `/${tenant}/${path}`,
      (_request, response) => void response.writeHead(status, { 'Retry-After': 3600 }).end(`Hello ${tenant}`),
    );
  world.dns.answers.set(`lost.${tenant}.test`, []);
  await own.enqueue([
    ...Array.from({ length: 120 }, (_, number) => runOf(100 + number, 1, false, hook(`well${number % 60}`))),
    runOf(1, 1, true, hook('well')),
    runOf(2, 1, false, hook('down')),
    runOf(2, 2, true, hook('down')),
    runOf(3, 1, false, hook('dead')),
    runOf(4, 1, false, `${tenant}-unknown`),
    runOf(5, 1, false, { ...hook('lost'), url: `https://lost.${tenant}.test:${world.receiver.port}/` }),
    runOf(6, 1, false, hook('down1')),
  ]);
  await world.inbox.add(
    `from ${tenant}`,
    runOf(7, 1, true, `${tenant}-unknown`, { on: ['job.run.succeeded'] }),
  );
  await world.inbox.add(
    'malformed',
    { ...runOf(8, 1, false, hook('well')), run: {} },
    { jobId: `${tenant}-job` },
  );
  await waitFor('the inbox', async () => (await world.inbox.getJobCountByTypes('wait', 'active')) === 0);
  await own.channels.delete(`${tenant}-down1`);
  await own.channels.test(`${tenant}-well`);
  await world.notifier.tenants.update(tenant, { concurrency: 3 });
}

const readAll = ({ notifier }: World, tenant: string) => {
  const { channels, deliveries, incidents, notices } = notifier.tenant(tenant);
  return Promise.all([
    notifier.tenants.get(tenant).then((found) => ({ ...found, bytes: 0 })),
    ...[channels, deliveries, incidents, notices].map((part) => part.list({ limit: 500 })),
  ]);
};

test("after an erasure Redis holds nothing of the tenant, and the other's data is whole", async () => {
  const world = await createWorld(SETTINGS);
  await world.startWorker();
  await Promise.all([fill(world, 'doomed'), fill(world, 'stays')]);
  await waitFor('the deleted channels to let go', async () => {
    return (await world.notifier.deliveries.list({ state: 'pending' })).items.length === 6;
  });
  const [doomed, stays] = ['doomed', 'stays'].map((tenant) => messagesOf(world, tenant));
  const both = (runId: number) => [doomed, stays].map(({ runOf }) => runOf(1, runId, true, 'any'));
  await world.inbox.add('read', both(2));
  await waitFor('that job', async () => (await world.inbox.getJobCountByTypes('wait', 'active')) === 0);
  await world.inbox.pause();
  const waiting = await world.inbox.add('waiting', both(3));
  const sealed = await world.inbox.add('set aside', toRetryableRecord(both(4), world.context.keyring));
  await world.inbox.add('later', doomed.runOf(9, 1, false, doomed.hook('well')), { delay: 3_600_000 });
  const held = hold(world, '/doomed/hung');
  await world.notifier.enqueue(
    [0, 1, 2, 3, 4].map((number) => doomed.runOf(20 + number, 1, false, doomed.hook(`hung${number}`))),
  );
  await settled(world, 3, held);
  const before = await readAll(world, 'stays');
  const ownNotices = (await noticesOf(world.notifier)).filter(({ tenant }) => tenant === 'stays');
  expect((await tracesOf(world, 'doomed')).length).toBeGreaterThan(500);

  let isOver = false;
  const erasing = world.notifier.tenants.erase('doomed').then(() => (isOver = true));
  const own = world.notifier.tenant('doomed');
  await waitFor('all but the attempts', async () => (await own.deliveries.list()).items.length === 3);
  expect(await own.enqueue(doomed.runOf(30, 1, false, doomed.hook('well')))).toMatchObject([
    { status: 'rejected', delivery_id: null, reason: { code: 'tenant_suspended' } },
  ]);
  await expect(own.channels.put(doomed.hook('well'))).rejects.toThrow('is being erased');
  expect(isOver).toBe(false);
  held.release(404);
  await erasing;

  expect(await tracesOf(world, 'doomed')).toEqual([]);
  expect(world.receiver.to('/doomed/hung')).toHaveLength(3);
  expect(await readAll(world, 'stays')).toEqual(before);
  expect(await noticesOf(world.notifier)).toEqual(ownNotices);
  expect((await world.inbox.getJob(waiting.id)).data).toEqual(both(3).slice(1));
  const { data } = await world.inbox.getJob(sealed.id);
  expect(unsealMessages(data.sealed, world.context.keyring)).toEqual(both(4).slice(1));
  expect((await world.notifier.deliveries.list({ limit: 500 })).items).toEqual(before[2].items);
  await expect(world.notifier.tenants.get('doomed')).rejects.toMatchObject({ code: 'not_found' });
  // A caller that did not hear the answer can ask again.
  await world.notifier.tenants.erase('doomed');
});

test('workers finish an erasure whose caller died, and a consumer group on the notices survives', async () => {
  const world = await createWorld(SETTINGS);
  const worker = await world.startWorker();
  await fill(world, 'doomed');
  await worker.stop();
  await world.redis.client.xgroup('CREATE', '{cronengine}:notices', 'scheduler', '0');
  await beginErasure(world.context.store, { tenant: 'doomed' });
  await world.startWorker();
  await waitFor('the erasure', async () => !(await dumpRedis(world.redis.client)).includes('doomed'), 30_000);
  expect(await world.redis.client.xinfo('GROUPS', '{cronengine}:notices')).toHaveLength(1);
  expect(await leftovers(world.redis.client)).toEqual([]);
});

test('a message from before the erasure does not bring the tenant back, and a later one starts it afresh', async () => {
  const world = await createWorld({ NOTIFY_KEEP_DELIVERED_COUNT: '0' });
  await world.startWorker();
  const { hook, runOf } = messagesOf(world, 'doomed');
  const message = { tenant: 'doomed', event: sampleEvent(), channels: [hook('well')] };
  await world.notifier.enqueue(message);
  await waitFor('it to be pruned', async () => (await world.notifier.deliveries.list()).items.length === 0);
  const timestamp = Date.now() - 1;
  await world.notifier.tenants.erase('doomed');

  // As one that was on its way, or in a reader's hands.
  const late = runOf(1, 1, false, hook('well'));
  for (const data of [late, { ...late, run: {} }, [{ ...late, run: {} }]])
    await world.inbox.add('late', data, { timestamp });
  await world.inbox.add('late', [late, report(1, false, [{ channel: world.webhook('other') }])], {
    timestamp,
  });
  await world.drained();
  expect(await tracesOf(world, 'doomed')).toEqual([]);
  expect(world.receiver.to('/other')).toHaveLength(1);

  await world.inbox.add('new', message);
  await world.drained();
  expect(world.receiver.to('/doomed/well')).toHaveLength(2);
  expect(await world.notifier.tenants.get('doomed')).toMatchObject({ status: 'active', channels: 1 });
});

test('an erasure waits for a reader that holds one of its jobs, and empties those far back in a long inbox', async () => {
  const world = await createWorld();
  const { hook, runOf } = messagesOf(world, 'doomed');
  const message = runOf(1, 1, false, hook('well'));
  await world.notifier.enqueue(message);
  const reader = new Worker('inbox', null, {
    connection: { host: '127.0.0.1', port: world.redis.port },
    prefix: '{cronengine}',
  });
  world.onEnd(() => reader.close(true));
  await world.inbox.addBulk(
    [message, ...Array(1100).fill([]), message].map((data) => ({ name: 'job', data })),
  );
  const held = await reader.getNextJob('token', { block: false });
  const erasing = world.notifier.tenants.erase('doomed');
  await waitFor('the erasure to reach that job', () => isErasureAtHeldJobs(world.redis.client, 'doomed'));
  await held.updateData(toInboxRecord(message, null));
  await held.moveToCompleted(null, 'token', false);
  await erasing;
  expect([await tracesOf(world, 'doomed'), await world.inbox.getWaitingCount()]).toEqual([[], 1101]);
});

test('an erasure makes room in a Redis that is full', async () => {
  const world = await createWorld();
  const { hook, runOf } = messagesOf(world, 'doomed');
  await world.notifier.enqueue([runOf(1, 1, false, hook('well')), runOf(2, 1, true, hook('deleted'))]);
  await world.notifier.tenant('doomed').channels.delete('doomed-deleted');
  await world.redis.client.config('SET', 'maxmemory', 1);
  world.onEnd(() => world.redis.client.config('SET', 'maxmemory', 0));
  await world.notifier.tenants.erase('doomed');
  expect(await tracesOf(world, 'doomed')).toEqual([]);
});

test('a damaged channel leaves neither its name nor its former key', async () => {
  const world = await createWorld();
  const { channels } = world.notifier.tenant('doomed');
  for (const letter of 'ab') {
    await channels.put({
      id: 'pager',
      type: 'pagerduty',
      name: 'Doomed pager',
      routing_key: letter.repeat(32),
    });
  }
  await damageChannel(world.redis.client, 'doomed\tpager');
  await world.notifier.tenants.erase('doomed');
  expect(await tracesOf(world, 'doomed')).toEqual([]);
});
