// Holds src/redis/queues against BullMQ's public API. After an upgrade of BullMQ, this is the test that should fail.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { Queue, UnrecoverableError, Worker, type Job, type JobsOptions, type Processor } from 'bullmq';
import {
  ignoreProducerOptions,
  keepFewEvents,
  readUnparsedJob,
  retryFirst,
  retryWithoutLimit,
  SturdyWorker,
} from '../../../src/redis/queues/internals.js';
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
      const reply = await redis.client.eval(caller, 1, `${PREFIX}:`, input, Date.now(), '');
      return Object.values(JSON.parse(String(reply)));
    },
  };
}

const optionsOf = (priority: number | string): JobsOptions =>
  priority === 'first' ? { lifo: true } : priority === 0 ? {} : { priority: Number(priority) };

test.each(['deliveries', 'inbox'])(
  'in %s, a job that we add is one that BullMQ adds, and is taken in the same order',
  async (name) => {
    const { queue, take, lua } = open(name);
    const standings = [1, 0, 1, 0, 'first', 2 ** 21 - 1, 2];
    const takeAll = async () => {
      const jobs = [];
      for (let job; (job = await take()); await job.moveToCompleted(null, TOKEN, false)) {
        const { id, name, data, timestamp, delay, priority, opts } = job;
        jobs.push({ id, name, data, timestamp, delay, priority, opts: { ...opts, jobId: id, timestamp } });
      }
      await queue.clean(0, 0);
      return jobs;
    };
    for (const [n, standing] of standings.entries())
      await queue.add('name', { n }, { jobId: `j${n}`, timestamp: 1000, ...optionsOf(standing) });
    const theirs = await takeAll();
    for (const [n, standing] of standings.entries())
      await lua('add', `j${n}`, 'name', `{"n":${n}}`, standing, 1000);
    expect(await takeAll()).toEqual(theirs);
    expect(theirs.map(({ id }) => id)).toEqual(['j4', 'j1', 'j3', 'j0', 'j2', 'j6', 'j5']);
  },
);

test("our prioritized jobs take their turns among BullMQ's", async () => {
  const { queue, take, lua } = open();
  for (const jobId of ['d', 'c']) await queue.add('name', {}, { jobId, priority: 1 });
  await lua('add', 'b', 'name', '{}', 1, 1);
  await queue.add('name', {}, { jobId: 'a', priority: 1 });
  for (const id of ['d', 'c', 'b', 'a']) expect((await take()).id).toBe(id);
});

test('a blocked worker is roused by an add, a wake and a rerun, and a paused queue holds what is added', async () => {
  const { queue, work, lua } = open();
  const done: string[] = [];
  const worker = work(async () => undefined, { drainDelay: 600 }).on('completed', ({ id }) => done.push(id!));
  await queue.add('name', {}, { jobId: 'later', delay: 3_600_000 });
  await worker.waitUntilReady();
  for (const call of [
    ['add', 'new', 'name', '{}', 0, 1],
    ['wake', 'later'],
    ['runAgain', 'new'],
  ]) {
    await waitFor('the worker to block', async () =>
      String(await redis.client.client('LIST')).match(/flags=b .*cmd=bzpopmin/),
    );
    const before = done.length;
    await lua(...call);
    // Less than the ten seconds after which BullMQ looks by itself.
    await waitFor(`the job after ${call[0]}`, () => done.length > before, 8000);
  }
  await worker.close();
  await queue.pause();
  await lua('add', 'held', 'name', '{}', 0, 1);
  const { take } = open();
  expect(await take()).toBeUndefined();
  await queue.resume();
  expect((await take()).id).toBe('held');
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

  expect(await lua('finishedAt', 'j')).toEqual([]);
  await job.moveToFailed(new Error('why'), TOKEN, false);
  expect(await lua('finishedAt', 'j')).toEqual([(await queue.getJob('j'))!.finishedOn]);
  expect([await lua('latestFailed'), await lua('failureOf', 'j')]).toEqual([['j'], ['why']]);
  await lua('forgetFailure', 'j');
  expect((await queue.getJob('j'))!.failedReason).toBeUndefined();
  await queue.remove('j');
  expect(await redis.client.keys('*:j*')).toEqual([]);
});

test('ending a job fetches one that was woken with no nudge, and that fetch nudges as we do', async () => {
  const { queue, take, lua } = open();
  await queue.add('name', {}, { jobId: 'ending' });
  await queue.add('name', {}, { jobId: 'woken', delay: 3_600_000 });
  const job = await take();
  const [marker] = await redis.client.keys('*:marker');
  const takeNudge = async () => (await redis.client.zpopmin(marker, 9)).slice(0, 2);
  await lua('expectFetch');
  await lua('wake', 'woken');
  await takeNudge();
  expect((await job.moveToCompleted(null, TOKEN, true))[1]).toBe('woken');
  const theirs = await takeNudge();
  await lua('nudge');
  expect([await takeNudge(), theirs.length]).toEqual([theirs, 2]);
});

test('a wake brings a delayed job forward, never back, and touches no other', async () => {
  const { queue, take, lua } = open();
  await queue.add('name', {}, { jobId: 'j', delay: 3_600_000 });
  const minutesLeft = async () => Math.round(Number(await lua('delayLeft', 'j')) / 60_000);
  expect(await minutesLeft()).toBe(60);
  expect([await lua('wake', 'j', 600_000), await lua('wake', 'j', 1_200_000), await minutesLeft()]).toEqual([
    [true],
    [false],
    10,
  ]);
  expect([await take(), (await lua('ready'))[0]]).toEqual([undefined, 0]);
  await lua('wake', 'j');
  expect(await lua('ready')).toEqual([1, ['j']]);
  expect((await take()).id).toBe('j');
  expect([await lua('wake', 'j'), await lua('delayLeft', 'j'), await queue.getJobState('j')]).toEqual([
    [false],
    [],
    'active',
  ]);
});

test('we see the jobs that wait in the order in which BullMQ takes them', async () => {
  const { queue, take, lua } = open();
  for (const jobId of ['a', 'b', 'c']) await queue.add('name', {}, { jobId });
  for (const jobId of ['p', 'q']) await queue.add('name', {}, { jobId, priority: 1 });
  expect([await lua('waiting', 2), await lua('ready')]).toEqual([[['a', 'b']], [0, ['a', 'p']]]);
  expect([(await take()).id, (await take()).id]).toEqual(['a', 'b']);
});

test.each(['completed', 'failed'] as const)(
  'a %s job is run again as by retry, and removed as by remove',
  async (ending) => {
    const { queue, take, lua } = open();
    const finish = async () => {
      const job = await take();
      await job.log('line');
      await (ending === 'failed'
        ? job.moveToFailed(new Error('why'), TOKEN, false)
        : job.moveToCompleted(1, TOKEN, false));
      return job;
    };
    for (const jobId of ['theirs', 'ours']) await queue.add('name', {}, { jobId });
    await (await finish()).retry(ending, { resetAttemptsMade: true, resetAttemptsStarted: true });
    await finish();
    await lua('runAgain', 'ours');
    const countsOf = ({ attemptsMade, attemptsStarted, finishedOn, failedReason, returnvalue }: Job) => [
      attemptsMade,
      attemptsStarted,
      finishedOn,
      failedReason,
      returnvalue,
    ];
    expect(countsOf((await queue.getJob('ours'))!)).toEqual(countsOf((await queue.getJob('theirs'))!));
    expect(await queue.getJobCountByTypes(ending)).toBe(0);

    const finished = [await finish(), await finish()];
    expect([
      await lua('countFinished', ending),
      await lua('countFinished', ending, finished[0].finishedOn! - 1),
    ]).toEqual([[2], [0]]);
    expect((await lua('oldestFinished', ending, Date.now(), 5)).flat().sort()).toEqual(['ours', 'theirs']);
    await lua('removeFinished', ending, 'ours');
    expect([await redis.client.keys('*ours*'), await queue.getJobCountByTypes(ending)]).toEqual([[], 1]);
  },
);

test('BullMQ honours the options that a processor sets', async () => {
  const { queue, work } = open();
  await queue.add('limited', {}, { jobId: 'limited', attempts: 5, removeOnFail: true });
  for (const name of ['endless', 'behind']) await queue.add(name, {});
  const runs: string[] = [];
  work(
    async (job) => {
      runs.push(job.name);
      (job.name === 'limited' ? ignoreProducerOptions : retryWithoutLimit)(job);
      retryFirst(job);
      throw job.name === 'behind' || job.attemptsMade === 2 ? new UnrecoverableError() : new Error();
    },
    { settings: { backoffStrategy: () => 0 } },
  );
  await waitFor('all to fail', async () => (await queue.getFailedCount()) === 3);
  expect(runs).toEqual(['limited', 'endless', 'endless', 'endless', 'behind']);
  expect((await queue.getJob('limited'))!.stacktrace).toEqual([]);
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

test('a priority that we set counts after a delay, and a job that we bring forward goes first', async () => {
  const { queue, take, lua } = open();
  await queue.add('name', {}, { jobId: 'woken', priority: 9, delay: 3_600_000 });
  for (const jobId of ['a', 'b']) await queue.add('name', {}, { jobId, priority: jobId === 'a' ? 1 : 5 });
  expect([await lua('waitingPriority', 'b'), await lua('waitingPriority', 'woken')]).toEqual([[5], []]);
  await lua('setPriority', 'woken', 0);
  await lua('wake', 'woken');
  for (const id of ['b', 'missing']) await lua('bringForward', id);
  for (const id of ['woken', 'b', 'a', undefined]) expect((await take())?.id).toBe(id);
});

test('we fail a job that waits as a worker would, leave one that is held, and count those asleep', async () => {
  const { queue, take, lua } = open();
  for (const jobId of ['theirs', 'held']) await queue.add('name', {}, { jobId });
  await (await take()).moveToFailed(new UnrecoverableError('why'), TOKEN, false);
  await take();
  const waiting = { plain: {}, ranked: { priority: 3 }, due: { delay: 1, timestamp: 1 } };
  const asleep = { sooner: { delay: 3_600_000 }, later: { delay: 7_200_000 } };
  for (const [jobId, options] of Object.entries({ ...waiting, ...asleep }))
    await queue.add('name', {}, { jobId, ...options });
  expect([await lua('countAsleep'), await lua('asleepAt', 0), await lua('asleepAt', 1)].flat()).toEqual([
    2,
    'later',
    'sooner',
  ]);

  expect(await lua('failIdle', 'held', 'why')).toEqual([false]);
  const ids = Object.keys({ ...waiting, ...asleep });
  for (const id of ids) expect(await lua('failIdle', id, 'why')).toEqual([true]);
  expect(
    (await queue.getFailed()).map((job) => [job.id, job.failedReason, job.finishedOn! > 0]).sort(),
  ).toEqual([...ids, 'theirs'].sort().map((id) => [id, 'why', true]));
  expect([await queue.count(), await queue.getActiveCount()]).toEqual([0, 1]);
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
});

test('few events are kept', async () => {
  const { queue } = open();
  await queue.getMeta();
  await keepFewEvents(queue);
  expect((await queue.getMeta()).maxLenEvents).toBe(1000);
});

test('every function of the Lua adapter is held above', () => {
  const source = readFileSync(join(projectRoot, 'src/redis/queues/lua/includes/bullmq.lua'), 'utf8');
  // These are parts of others, and of what turnover.test.ts holds.
  const parts = ['enqueue', 'announceCompleted', 'due'];
  expect([...used, ...parts].sort()).toEqual(source.match(/(?<=^function bullmq\.)\w+/gm)!.sort());
});
