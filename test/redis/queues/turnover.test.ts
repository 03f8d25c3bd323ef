// Holds the worker that completes and takes deliveries in batches against BullMQ's own.
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { Queue, Worker, type Job, type JobsOptions } from 'bullmq';
import { DeliveryWorker } from '../../../src/redis/queues/turnover.js';
import { startRedis, type TestRedis } from '../../support/redis.js';
import { waitFor } from '../../support/wait.js';

const cleanUps: (() => unknown)[] = [];
let redis: TestRedis;

beforeAll(async () => {
  redis = await startRedis();
});
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  await redis.client.flushall();
});
afterAll(() => redis.stop());

function open(prefix = '{ours}') {
  const options = { connection: { host: '127.0.0.1', port: redis.port }, prefix };
  const queue = new Queue('deliveries', options);
  cleanUps.push(() => queue.close());
  const [seen, errors] = [new Array<Job>(), new Array<Error>()];
  return {
    ...{ queue, seen, errors },
    add: (jobId: string, more: JobsOptions = {}, data = {}) =>
      queue.add('name', data, { jobId, timestamp: more.delay ? undefined : 1000, ...more }),
    work(handle: (job: Job) => unknown = () => undefined, concurrency = 1) {
      const processor = async (job: Job) => void (seen.push(job), await handle(job));
      // So that nothing is found only because the worker looked again by itself.
      const all = { ...options, concurrency, drainDelay: 600 };
      const worker =
        prefix === '{ours}'
          ? new DeliveryWorker({ redis: redis.client, prefix }, processor, all)
          : new Worker('deliveries', processor, all);
      cleanUps.push(() => worker.close(true));
      worker.on('error', (error) => errors.push(error));
    },
    completed: (count: number) =>
      waitFor(`${count} jobs`, async () => (await queue.getCompletedCount()) === count, 8000),
  };
}

test.each([1, 4])(
  "%d at a time, it takes jobs in BullMQ's order, and leaves Redis as BullMQ does",
  async (concurrency) => {
    const results = [];
    for (const prefix of ['{ours}', '{theirs}']) {
      const { queue, add, work, seen, completed } = open(prefix);
      const kinds = [
        {},
        { priority: 5 },
        {},
        { priority: 1 },
        { lifo: true },
        { priority: 5 },
        {},
        {},
        {},
        { priority: 2 },
        {},
      ];
      for (const [n, more] of kinds.entries())
        await add(`d${n}`, more, { n, padding: n === 7 ? 'x'.repeat(300_000) : '' });
      await add('not a delivery', { priority: 3 });
      for (const [id, priority] of [
        ['da', 0],
        ['db', 2],
      ] as const)
        await add(id, { priority, delay: 3_600_000 });
      // These fall due after BullMQ's last look.
      work(
        (job) => job.id === 'd6' && redis.client.zadd(queue.toKey('delayed'), 0, 'da', 0, 'db'),
        concurrency,
      );
      await completed(14);
      const keys = (await redis.client.keys(`${prefix}:*`))
        .filter((key) => !/:(marker|pc|stalled.*)$/.test(key))
        .sort();
      const jobs = (await queue.getCompleted()).sort((left, right) => left.id.localeCompare(right.id));
      const events = (await redis.client.xrange(queue.toKey('events'), '-', '+')).map(([, fields]) =>
        fields.join(),
      );
      results.push({
        order: concurrency === 1 && seen.map(({ id }) => id),
        given: seen
          .map(({ id, name, data, attemptsStarted }) => JSON.stringify([id, name, data.n, attemptsStarted]))
          .sort(),
        keys: keys.map((key) => key.slice(prefix.length)),
        jobs: jobs.map((job) => [
          job.id,
          job.attemptsMade,
          job.attemptsStarted,
          job.delay,
          job.returnvalue,
          job.finishedOn >= job.processedOn,
        ]),
        events: events.filter((event) => event.startsWith('event,completed')).sort(),
      });
    }
    expect(results[0]).toEqual(results[1]);
  },
);

test('most jobs of a backlog cost no script of their own', async () => {
  const { queue, work, completed } = open();
  await queue.addBulk(
    Array.from({ length: 2000 }, (_, n) => ({ name: 'name', data: {}, opts: { jobId: `d${n}` } })),
  );
  await redis.client.config('RESETSTAT');
  work(() => new Promise(setImmediate), 50);
  await completed(2000);
  expect(Number(/cmdstat_evalsha:calls=(\d+)/.exec(await redis.client.info('commandstats'))[1])).toBeLessThan(
    1500,
  );
});

test('a job that it takes is locked, and one whose lock was lost is not completed', async () => {
  const { queue, add, work, errors, completed } = open();
  for (const id of ['d1', 'd2', 'd3']) await add(id);
  const locks = [];
  work(async ({ id, token }) => {
    const key = queue.toKey(`${id}:lock`);
    locks.push([(await redis.client.get(key)) === token, (await redis.client.pttl(key)) > 20_000]);
    if (id === 'd2') await redis.client.set(key, "another worker's");
  });
  await completed(2);
  expect(locks).toEqual(Array(3).fill([true, true]));
  expect([await queue.getJobState('d2'), errors[0].message]).toEqual([
    'active',
    expect.stringContaining('Lock mismatch'),
  ]);
});

test('it takes nothing from a paused queue, keeps to a global limit, and wakes for a delayed job', async () => {
  const { queue, add, work, seen, completed } = open();
  for (const id of ['d1', 'd2', 'd3', 'd4']) await add(id);
  await queue.setGlobalConcurrency(1);
  const active = [];
  work(async ({ id }) => {
    active.push(await queue.getActiveCount());
    if (id === 'd2') await queue.pause();
    if (id !== 'd4') return;
    await queue.removeGlobalConcurrency();
    await add('d5', { delay: 300 });
    // As when another worker has taken the hint, and then stopped.
    await redis.client.del(queue.toKey('marker'));
  });
  await completed(2);
  expect([seen.length, await queue.getWaitingCount()]).toEqual([2, 2]);
  await queue.resume();
  await completed(5);
  expect(active).toEqual(Array(5).fill(1));
});
