// Holds src/redis/queues against BullMQ's public API. After an upgrade of BullMQ, this is the test that should fail.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { Queue, UnrecoverableError, Worker, type Job, type Processor } from 'bullmq';
import { ignoreProducerOptions, readUnparsedJob, SturdyWorker } from '../../../src/redis/queues/internals.js';
import { link } from '../../../src/redis/lua-source.js';
import { projectRoot } from '../../support/processes.js';
import { dumpRedis, startRedis, type TestRedis } from '../../support/redis.js';
import { waitFor } from '../../support/wait.js';

const [PREFIX, TOKEN] = ['{test}', 'token'];
const caller = link(readFileSync(join(import.meta.dirname, 'call.lua'), 'utf8'));
const used = new Set<string>();
const cleanUps: (() => unknown)[] = [];
let redis: TestRedis;

beforeAll(async () => {
  redis = await startRedis();
});
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0)) await cleanUp();
  await redis.client.flushall();
});
afterAll(() => redis.stop());

function open(name = 'deliveries') {
  const options = { connection: { host: '127.0.0.1', port: redis.port }, prefix: PREFIX };
  const [queue, byHand] = [new Queue(name, options), new Worker(name, null, options)];
  cleanUps.push(() => Promise.all([queue.close(), byHand.close(true)]));
  return {
    queue,
    take: () => byHand.getNextJob(TOKEN, { block: false }),
    work(processor: Processor, more = {}) {
      const worker = new SturdyWorker(name, processor, { ...options, ...more });
      cleanUps.unshift(() => worker.close(true));
      return worker;
    },
    /** Calls one function of the Lua adapter, and gives all its results. */
    async lua(method: string, ...parameters: unknown[]) {
      used.add(method);
      const input = JSON.stringify({ queue: name, method, parameters });
      const reply = await redis.client.eval(caller, 1, `${PREFIX}:`, input, '', '');
      return Object.values(JSON.parse(String(reply)));
    },
  };
}

test('a job that we create, park, start, delay and end is in the state that BullMQ says', async () => {
  const { queue, lua } = open();
  const seen = async (id = 'j') => ({ state: await queue.getJobState(id), ...(await queue.getJob(id)) });
  await lua('create', 'j', 'name', '{"n":1}');
  await lua('park', 'j');
  expect(await seen()).toMatchObject({
    state: 'prioritized',
    name: 'name',
    data: { n: 1 },
    timestamp: expect.closeTo(Date.now(), -4),
  });
  await lua('unpark', 'j');
  await lua('activate', 'j', TOKEN, 60_000, 1);
  expect(await seen()).toMatchObject({ state: 'active', attemptsStarted: 1 });
  expect(await (await queue.getJob('j'))!.extendLock(TOKEN, 60_000)).toBe(1);
  expect([await lua('deactivate', 'j', 'other', 1), await lua('deactivate', 'j', TOKEN, 1)]).toEqual([
    [false],
    [true],
  ]);

  const dueAt = Date.now() + 60_000;
  await lua('delay', 'j', dueAt, 'why');
  await queue.add('name', {}, { jobId: 'theirs', timestamp: dueAt - 59_000, delay: 60_000 });
  expect(await seen()).toMatchObject({ state: 'delayed', failedReason: 'why' });
  expect([await lua('firstDelayed'), await lua('dueAt', 'theirs'), await lua('takeLoose')]).toEqual([
    ['j', dueAt],
    [dueAt + 1000],
    [],
  ]);
  await lua('promote', 'j');
  expect(await lua('takeLoose')).toEqual(['j']);

  await lua('finish', 'j', 'for good');
  expect(await seen()).toMatchObject({ state: 'failed', failedReason: 'for good' });
  await lua('unfinish', 'j');
  await lua('wait', 'j');
  expect(await seen()).toMatchObject({ state: 'waiting' });
  expect([await lua('finishedAt', 'j'), await lua('withdraw', 'j'), await lua('withdraw', 'j')]).toEqual([
    [],
    [true],
    [false],
  ]);
  await lua('finish', 'j');
  expect(await seen()).toMatchObject({ state: 'completed', returnvalue: null });
});

test('the stall check takes back a job whose lock has run out, and its worker can end it until it is started again', async () => {
  const { queue, work, lua } = open();
  await queue.getMeta();
  await lua('configure', 0);
  for (const id of ['late', 'taken']) {
    await lua('create', id, 'name', '{}');
    await lua('activate', id, TOKEN, 3_600_000, 1);
  }
  await redis.client.set(`${PREFIX}:deliveries:stalled-check`, 1, 'PX', 3_600_000);
  work(() => Promise.reject(new Error('No worker of its own may take a job.')), { stalledInterval: 20 });
  await lua('shortenLocks', 1, 10);
  await waitFor('the stall check', async () => (await queue.getWaitingCount()) === 2);
  expect(await lua('deactivate', 'late', TOKEN, 1)).toEqual([true]);
  await lua('activate', await lua('takeLoose').then(([id]) => id), 'other', 60_000, 2);
  expect(await lua('deactivate', 'taken', TOKEN, 1)).toEqual([false]);
  expect(await queue.getMeta()).toMatchObject({ concurrency: 0, maxLenEvents: 1000 });
});

test('a nudge and a resumed queue rouse a worker that waits', async () => {
  const { queue, work, lua } = open();
  const worker = work(async () => undefined, { autorun: false });
  await lua('configure', 0);
  await lua('park', 'j');
  await queue.pause();
  for (const rouse of [() => queue.resume(), () => lua('nudge')]) {
    const waiting = worker.waitForNudge(3_600_000);
    await rouse();
    await expect(waiting).resolves.toBeUndefined();
  }
});

test("anyone else's jobs are ready, and are taken loose in BullMQ's order, while ours stay parked", async () => {
  const { queue, lua } = open();
  expect(await lua('ready')).toEqual([0, 0, 'never']);
  await lua('park', 'ours');
  for (const jobId of ['a', 'b']) await queue.add('name', {}, { jobId, timestamp: 1000 });
  await queue.add('name', {}, { jobId: 'ranked', priority: 2 ** 21 - 1 });
  await queue.add('name', {}, { jobId: 'due', delay: 1, timestamp: 1 });
  expect([await lua('waiting', 1), await lua('ready')]).toEqual([[['a']], [0, 4, 2]]);
  expect([await lua('loosen', 9), await lua('loosen', 9)]).toEqual([[true], [false]]);
  for (const ids of [['due'], ['a'], ['b'], ['ranked'], []]) expect(await lua('takeLoose')).toEqual(ids);
});

test("we read a job's data, lock, log and end as BullMQ does, and it ignores our fields", async () => {
  const { queue, take, lua } = open();
  await queue.add('name', { é: 1 }, { jobId: 'j', timestamp: 1000 });
  await redis.client.hset(String(await lua('jobKey', 'j')), 'ours', 1);
  expect([await lua('exists', 'j'), await lua('exists', 'other')]).toEqual([[true], [false]]);
  expect([await lua('data', 'j'), await lua('dataBytes', 'j'), await lua('addedAt', 'j')]).toEqual([
    ['{"é":1}'],
    [8],
    [1000],
  ]);
  expect((await readUnparsedJob(queue, 'j'))?.data).toBe('{"é":1}');
  const job = await take();
  expect([await lua('holdsLock', 'j', TOKEN), await lua('holdsLock', 'j', 'other')]).toEqual([
    [true],
    [false],
  ]);

  await job.log('one');
  for (const line of ['two', 'three']) await lua('log', 'j', line, 2);
  expect([(await queue.getJobLogs('j')).logs]).toEqual([['two', 'three']]);
  expect(await lua('logLines', 'j')).toEqual([['two', 'three']]);
  expect(await redis.client.llen(String(await lua('logKey', 'j')))).toBe(2);

  expect(await lua('finishedAt', 'j')).toEqual([]);
  await job.moveToFailed(new Error('why'), TOKEN, false);
  expect(await lua('finishedAt', 'j')).toEqual([(await queue.getJob('j'))!.finishedOn]);
  expect([await lua('latestFailed'), await lua('failureOf', 'j')]).toEqual([['j'], ['why']]);
  await queue.remove('j');
  expect(await redis.client.keys('*:j*')).toEqual([]);
});

test.each(['completed', 'failed'] as const)(
  'a %s job is counted, and removed as by remove',
  async (ending) => {
    const { queue, take, lua } = open();
    await queue.add('name', {}, { jobId: 'ours' });
    const job: Job = await take();
    await job.log('line');
    await (ending === 'failed'
      ? job.moveToFailed(new Error('why'), TOKEN, false)
      : job.moveToCompleted(1, TOKEN, false));
    expect([
      await lua('countFinished', ending),
      await lua('countFinished', ending, job.finishedOn! - 1),
    ]).toEqual([[1], [0]]);
    expect(await lua('oldestFinished', ending, Date.now(), 5)).toEqual([['ours']]);
    await lua('removeFinished', ending, 'ours');
    expect([await redis.client.keys('*ours*'), await queue.getJobCountByTypes(ending)]).toEqual([[], 0]);
  },
);

test('BullMQ honours the options that a processor sets', async () => {
  const { queue, work } = open();
  await queue.add('name', {}, { jobId: 'j', attempts: 5, removeOnFail: true });
  work(async (job) => {
    ignoreProducerOptions(job);
    throw new Error();
  });
  await waitFor('it to fail', async () => (await queue.getFailedCount()) === 1);
  expect(await queue.getJob('j')).toMatchObject({ attemptsMade: 1, stacktrace: [] });
});

test('a job whose data is not JSON reaches the processor', async () => {
  const { queue, work, lua } = open();
  await queue.add('name', {}, { jobId: 'j' });
  await redis.client.hset(String(await lua('jobKey', 'j')), 'data', '{');
  work(async () => undefined);
  await waitFor('the job', async () => (await queue.getCompletedCount()) === 1);
});

test('a worker that has not asked for the version still blocks for fractions of a second', async () => {
  const worker = new SturdyWorker('fractions', async () => undefined, {
    connection: { host: '127.0.0.1', port: redis.port },
    autorun: false,
  });
  await worker.waitUntilReady();
  await redis.client.config('SET', 'slowlog-log-slower-than', 0);
  // A command that times out is not logged.
  await redis.client.zadd('bull:fractions:marker', 0, '0');
  await worker.getBackend().waitForJob(0.05);
  await worker.close();
  expect(JSON.stringify(await redis.client.slowlog('GET', 100))).toContain('fractions:marker","0.05"');
});

test('we list, rewrite and remove jobs in every state, and know which a worker holds', async () => {
  const { queue, take, lua } = open();
  for (const jobId of ['completed', 'failed', 'active'])
    await queue.add('name', {}, { jobId: `is ${jobId}` });
  await (await take()).moveToCompleted(null, TOKEN, false);
  await (await take()).moveToFailed(new UnrecoverableError('its reason'), TOKEN, false);
  await take();
  await queue.add('name', {}, { jobId: 'is delayed', delay: 3_600_000 });
  await queue.add('name', {}, { jobId: 'is prioritized', priority: 1 });
  for (const jobId of ['older', 'wait']) await queue.add('name', {}, { jobId: `is ${jobId}` });
  await lua('replaceData', 'is older', '[1]');
  expect(await queue.getJob('is older')).toMatchObject({ name: 'message', data: [1] });
  for (const state of ['delayed', 'prioritized', 'wait', 'active', 'completed', 'failed']) {
    expect(await lua('newest', state, 0, 1)).toEqual([[`is ${state}`]]);
    expect(await lua('isHeld', `is ${state}`)).toEqual([state === 'active']);
    if (state !== 'active') await lua('remove', `is ${state}`);
  }
  await redis.client.del(`${await lua('jobKey', 'is active')}:lock`);
  expect(await lua('countWaiting')).toEqual([await queue.getWaitingCount()]);
  for (const id of ['is active', 'is older']) await lua('remove', id);
  await lua('forgetEvents');
  expect(await queue.getJobCountByTypes()).toBe(0);
  expect(await dumpRedis(redis.client)).not.toMatch(/its reason|older/);
});

test('a waiting job that we complete is one that BullMQ completes, and only a plain one is read for that', async () => {
  const { queue, take, lua } = open('inbox');
  for (const jobId of ['theirs', 'ours', 'dropped'])
    await queue.add('name', { n: 1 }, { jobId, timestamp: 1000 });
  await (await take()).moveToCompleted(null, TOKEN, false);
  expect(await lua('readPlain', 'ours')).toEqual(['{"n":1}', 1000]);
  expect(await lua('completeWaiting', 'dropped', false)).toEqual([false]);
  for (const id of ['ours', 'dropped'])
    expect(await lua('completeWaiting', id, id === 'ours')).toEqual([true]);
  const fieldsOf = async (id: string) => (await redis.client.hkeys(String(await lua('jobKey', id)))).sort();
  expect([await fieldsOf('ours'), await fieldsOf('dropped')]).toEqual([await fieldsOf('theirs'), []]);
  expect(await queue.getJobCounts('wait', 'completed')).toMatchObject({ wait: 0, completed: 2 });
  const told = (await redis.client.xrange(`${PREFIX}:inbox:events`, '-', '+')).filter(
    ([, [, event]]) => event === 'completed',
  );
  expect(told[1][1]).toEqual(told[0][1].with(3, 'ours'));

  const special = [
    await queue.add('name', {}, { deduplication: { id: 'once' } }),
    await queue.add('name', {}, { parent: { id: 'theirs', queue: queue.qualifiedName } }),
    await queue.upsertJobScheduler('each', { every: 3_600_000 }),
  ];
  for (const { id } of special) expect(await lua('readPlain', id)).toEqual([]);
  expect(await lua('isPaused')).toEqual([false]);
  await queue.pause();
  expect(await lua('isPaused')).toEqual([true]);
  expect([await lua('resume', 1), await queue.isPaused()]).toEqual([[true], false]);
});

test('every function of the Lua adapter is held above', () => {
  const source = readFileSync(join(projectRoot, 'src/redis/queues/lua/includes/bullmq.lua'), 'utf8');
  expect([...used].sort()).toEqual(source.match(/(?<=^function bullmq\.)\w+/gm)!.sort());
});
