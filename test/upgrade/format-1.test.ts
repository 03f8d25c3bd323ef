import { createHash } from 'node:crypto';
import { expect, jest, test } from '@jest/globals';
import { verifyWebhook } from '../../src/index.js';
import { hold, jobKey, LONG_BACKOFF, settled } from '../dispatch/support.js';
import { dumpRedis } from '../support/redis.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';
import { useRelease } from './release.js';
import { report, taken } from './reports.js';

jest.setTimeout(150_000);

const createWorld = useWorld();
const old = useRelease(1);

test('what format 1 stored, with deliveries waiting and incidents open, goes out', async () => {
  const world = await createWorld({ ...LONG_BACKOFF, NOTIFY_TIMEOUT_MS: '100000' });
  const { client } = world.redis;
  const { channels, deliveries } = world.notifier;
  const hook = (id: string) => world.webhook(id, { secret: 's3cret' });
  world.receiver.on('/down', () => 503);
  world.receiver.on('/refusing', () => 400);
  const held = hold(world, '/slow');

  // Finished, backing off, behind an older one, and in line.
  const [worker, stored] = await Promise.all([
    old.spawnWorker(world),
    old.enqueue(world, [
      report(1, 1, false, hook('told')),
      report(2, 1, false, hook('told'), { threshold: 2 }),
      report(3, 1, false, hook('down')),
      report(3, 2, true, 'down'),
      report(4, 1, false, hook('refusing')),
      ...[1, 2, 3].map((run) => report(5, run, true, hook('slow'), { on: ['job.run.succeeded'] })),
    ]),
  ]);
  await waitFor('the early attempt', () => world.receiver.to('/down').length === 2);
  await settled(world, 1, held);
  const stopped = worker.stop();
  await waitFor('the worker to leave', async () => (await client.zcard('{cronengine}:fleet:workers')) === 0);
  held.release(503);
  await stopped;

  // Queued, in the inbox, and one whose producer died before it had added the job.
  const unfinished = report(7, 1, false, 'told');
  const [[, half], before] = await Promise.all([
    old.enqueue(world, [report(6, 1, false, 'told'), unfinished]),
    old.run(world, ['deliveries', 'show', stored[0].delivery_id]),
  ]);
  await client.multi().lrem('{cronengine}:deliveries:wait', 0, half.delivery_id).del(jobKey(half)).exec();
  await world.inbox.add('run', report(8, 1, false, 'told'));
  const plainPaceKey = createHash('sha256')
    .update(world.receiver.url('/told'))
    .digest('base64url')
    .slice(0, 16);
  expect(await dumpRedis(client)).toContain(plainPaceKey);

  expect(await deliveries.get(before.id)).toMatchObject(before);
  expect((await channels.list()).items.map(({ id }) => id).sort()).toEqual([
    'down',
    'refusing',
    'slow',
    'told',
  ]);
  expect(await world.notifier.enqueue([report(1, 1, false, 'told'), unfinished])).toEqual(
    [stored[0], half].map((receipt) => ({ ...receipt, status: 'duplicate' })),
  );

  for (const path of ['/down', '/refusing', '/slow']) world.receiver.on(path, () => 200);
  await world.startWorker();
  for (const id of ['down', 'slow']) await channels.put({ ...hook(id), url: `${hook(id).url}#mended` });
  expect(await deliveries.replayMany()).toMatchObject({ replayed: 1 });
  await world.drained();
  await world.notifier.enqueue(
    [1, 2, 4].flatMap((job) =>
      [2, 3].map((run) => report(job, run, run === 3, job === 4 ? 'refusing' : 'told', { threshold: 2 })),
    ),
  );
  await world.drained();

  expect(taken(world, '/told').sort()).toEqual([
    '1_1_failed',
    '1_3_recovered',
    '2_2_failed',
    '2_3_recovered',
    '6_1_failed',
    '7_1_failed',
    '8_1_failed',
  ]);
  expect(taken(world, '/down')).toEqual(['3_1_failed', '3_2_recovered']);
  expect(taken(world, '/refusing')).toEqual(['4_1_failed', '4_3_recovered']);
  expect(taken(world, '/slow').sort()).toEqual([1, 2, 3].map((run) => `5_${run}_run_succeeded`));
  for (const request of world.receiver.requests) verifyWebhook({ ...request, secret: 's3cret' });
  await waitFor('the pace keys to be keyed', async () => !(await dumpRedis(client)).includes(plainPaceKey));
});

test('incidents that format 1 stored are listed and carry on, with a second alert only where the first failed', async () => {
  const world = await createWorld(LONG_BACKOFF);
  const { incidents } = world.notifier;
  const rules = ['told', 'refusing', 'down'].map((id) => ({ channel: world.webhook(id) }));
  const reportAll = (runId: number, success: boolean) => ({
    ...report(1, runId, success, null),
    notify: rules,
  });
  world.receiver.on('/refusing', () => 404);
  world.receiver.on('/down', () => 503);
  const [worker] = await Promise.all([
    old.spawnWorker(world),
    old.enqueue(world, [reportAll(1, false), report(2, 1, false, 'told', { threshold: 2 })]),
  ]);
  await waitFor('the attempts', () => world.receiver.requests.length === 3);
  await worker.stop();

  world.receiver.on('/refusing', () => 200);
  await world.startWorker();
  await waitFor('both to be listed', async () => (await incidents.list()).items.length === 2);
  expect(await incidents.get(1)).toEqual({
    job_id: 1,
    job_name: 'Nightly invoice sync',
    failures: 1,
    started_at: '2026-07-25T08:09:10Z',
    channels: ['down', 'refusing', 'told'].map((channel_id) => ({ channel_id, told: channel_id === 'told' })),
  });
  expect((await world.notifier.channels.get('down')).pending).toBe(1);
  expect(await world.notifier.enqueue(reportAll(2, false))).toMatchObject([
    { channel_id: 'refusing', status: 'queued' },
  ]);
  await waitFor('that alert', async () => (await incidents.get(1)).channels[1].told);
  expect(await world.notifier.enqueue(reportAll(3, false))).toEqual([]);
  world.receiver.on('/down', () => 200);
  await world.notifier.enqueue(reportAll(4, true));
  await world.drained();
  expect(['/told', '/refusing', '/down'].map((path) => taken(world, path))).toEqual(
    [1, 2, 1].map((run) => [`1_${run}_failed`, '1_4_recovered']),
  );
});

test("an old worker does not send a tenant's delivery to the channel of that id with no tenant", async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook('alerts'));
  const own = { ...world.webhook('own'), id: 'alerts' };
  const [receipt] = await world.notifier.tenant('acme').enqueue(report(1, 1, false, own));
  const worker = await old.spawnWorker(world);
  await waitFor('it to be put off', () => world.redis.client.hget(jobKey(receipt), 'failedReason'));
  await worker.stop();
  await world.startWorker();
  expect((await world.finished(receipt)).state).toBe('delivered');
  expect(world.receiver.requests.map(({ path }) => path)).toEqual(['/own']);
});

test('an old and a new worker deliver side by side what old and new producers send, once and in order', async () => {
  const world = await createWorld({
    NOTIFY_CONCURRENCY: '4',
    NOTIFY_TIMEOUT_MS: '50000',
    NOTIFY_MAX_ATTEMPTS: '1000',
    NOTIFY_BACKOFF_BASE_MS: '10',
    NOTIFY_BACKOFF_MAX_MS: '30',
  });
  const [jobs, paths] = [[...Array(12).keys()], ['/0', '/1', '/2']];
  let seed = 1;
  for (const path of paths)
    world.receiver.on(path, () => ((seed = (seed * 48_271) % 2_147_483_647) % 4 === 0 ? 500 : 200));
  // Each incident is opened by one producer and ended by the next.
  const runs = (...ids: number[]) =>
    ids.flatMap((run) => jobs.map((job) => report(job, run, run % 3 === 0, world.webhook(job % 3))));
  await world.context.queues.deliveries.pause();
  const [worker] = await Promise.all([
    old.spawnWorker(world),
    world.startWorker(),
    old.enqueue(world, runs(1, 2, 3, 4)),
  ]);
  await world.notifier.enqueue(runs(5, 6, 7));
  await world.context.queues.deliveries.resume();
  await old.enqueue(world, runs(8, 9, 10));
  for (const message of runs(11, 12, 13, 14, 15)) await world.inbox.add('run', message);
  await world.drained(60_000);

  for (const job of jobs) {
    expect(taken(world, paths[job % 3]).filter((id) => id.startsWith(`${job}_`))).toEqual(
      [1, 4, 7, 10, 13].flatMap((run) => [`${job}_${run}_failed`, `${job}_${run + 2}_recovered`]),
    );
  }
  expect([
    (await world.notifier.incidents.list()).items,
    (await world.notifier.notices.list()).items.filter(({ type }) => !type.startsWith('channel.')),
  ]).toEqual([[], []]);
  expect(worker.attempts()).toBeGreaterThan(0);
  expect(worker.attempts()).toBeLessThan(world.receiver.requests.length);
  await waitFor('the gate to be empty', async () => (await world.redis.client.keys('*:gate:*')).length === 0);
});
