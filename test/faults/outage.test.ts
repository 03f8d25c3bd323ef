import { setTimeout as sleep } from 'node:timers/promises';
import { expect, jest, test } from '@jest/globals';
import { sampleEvent } from '../support/events.js';
import { startRedis, type TestRedis } from '../support/redis.js';
import { SHORT_LOCKS } from '../support/timings.js';
import { DURABLE } from '../support/topologies.js';
import { waitFor } from '../support/wait.js';
import { arrivalOf, deliversEveryWay, messageTo, refusalOf } from './harness/delivers.js';
import { withSite } from './harness/site.js';

jest.setTimeout(150_000);

test.concurrent.each(['down', 'never reachable', 'frozen'])(
  'with Redis %s, enqueue fails in time, and a worker is alive, not ready, and ends with 0',
  (outage) =>
    withSite(async (site) => {
      const redis = site.own(await startRedis());
      if (outage === 'never reachable') await redis.kill();
      const environment = { REDIS_URL: redis.url, NOTIFY_TIMEOUT_MS: '1500' };
      const worker = await site.spawnWorker(environment, { shutdownMarginMs: 100 });
      const producer = site.connect(environment);
      if (outage !== 'never reachable') {
        await deliversEveryWay(site, producer);
        // An attempt is under way, and cannot be recorded.
        site.receiver.on('/hung', () => undefined);
        const message = messageTo(site, 'hung');
        await producer.library(message);
        await arrivalOf(site, message);
        if (outage === 'frozen') redis.signal('SIGSTOP');
        else await redis.kill();
      }
      const callers = [producer, site.connect(environment)];
      await Promise.all(callers.map(({ library }) => refusalOf(() => library(messageTo(site)))));
      expect([await worker.status('/healthz'), await worker.status('/readyz')]).toEqual([200, 503]);
      expect(await worker.terminate()).toBe(0);
    }),
);

test.concurrent(
  'workers and producers start before Redis, and ride out restarts with and without its data',
  () =>
    withSite(async (site) => {
      const redis = site.own(await startRedis(DURABLE));
      await redis.kill();
      const environment = { REDIS_URL: redis.url };
      const [producer, worker] = [
        site.connect(environment),
        await site.spawnWorker(environment, SHORT_LOCKS),
      ];
      await redis.start();
      await deliversEveryWay(site, producer);

      site.receiver.on('/later', () => 503);
      const [{ delivery_id }] = await producer.library(messageTo(site, 'later'));
      const read = () => producer.notifier.deliveries.get(delivery_id!).catch(() => undefined);
      await waitFor('an attempt', async () => (await read())?.attempts.length);
      await redis.kill();
      site.receiver.on('/later', () => 200);
      await redis.start();
      await waitFor('the retry', async () => (await read())?.state === 'delivered', 40_000);

      await redis.kill();
      redis.wipe();
      await redis.start();
      await deliversEveryWay(site, producer);
      expect(await read()).toBeUndefined();
      const limit = () => producer.context.queues.inbox.getGlobalConcurrency();
      expect(await waitFor("the next heartbeat to restore the inbox's limit", limit)).toBe(1);
      expect(await worker.status('/readyz')).toBe(200);
    }),
);

const infoNumber = async ({ client }: TestRedis, pattern: RegExp) =>
  Number(pattern.exec(await client.info())?.[1] ?? 0);
const usedBytes = (redis: TestRedis) => infoNumber(redis, /^used_memory:(\d+)/m);
const refusedWrites = (redis: TestRedis) => infoNumber(redis, /^errorstat_OOM:count=(\d+)/m);

test.concurrent(
  'intake refuses before Redis is full, workers go on, and it recovers as history is pruned',
  () =>
    withSite(async (site) => {
      const limit = 16 * 2 ** 20;
      const redis = site.own(await startRedis(['--maxmemory', String(limit)]));
      const environment = { REDIS_URL: redis.url, NOTIFY_KEEP_DELIVERED_COUNT: '0' };
      const producers = [1, 2, 3].map(() => site.connect(environment));
      let jobId = 100;
      // Each is of its own job, so that none can give way to another.
      const bulky = () => ({
        ...messageTo(site),
        event: sampleEvent({ job: { id: jobId++ }, padding: 'x'.repeat(50_000) }),
      });
      let accepted = 0;
      const fill = async ({ library }: (typeof producers)[0]) => {
        for (;;) accepted += await library([bulky(), bulky()]).then(({ length }) => length);
      };
      const refusals = await Promise.all(producers.map((producer) => fill(producer).catch((error) => error)));
      for (const refusal of refusals) expect(refusal.message).toContain('80% of its maxmemory');
      expect(await usedBytes(redis)).toBeGreaterThan(0.7 * limit);
      expect(await usedBytes(redis)).toBeLessThan(0.9 * limit);

      await site.startWorker(environment);
      await deliversEveryWay(site, producers[0]);
      await waitFor('all that was accepted', () => site.receiver.requests.length >= accepted + 2);
      expect(await refusedWrites(redis)).toBe(0);
    }),
);

test.concurrent('a worker does not spin on a Redis that is full, and goes on when there is room', () =>
  withSite(async (site) => {
    const redis = site.own(await startRedis());
    const environment = { REDIS_URL: redis.url };
    const producer = site.connect(environment);
    const messages = [messageTo(site), messageTo(site)];
    await producer.library(messages[0]);
    await producer.inbox(messages[1]);
    await redis.client.config('SET', 'maxmemory', '1');
    const worker = await site.spawnWorker(environment);
    await waitFor('the worker to say why', () => worker.output.stdout.includes('OOM'));

    // A rate needs a stretch of time. A slow machine only lowers it.
    const [started, before] = [performance.now(), await refusedWrites(redis)];
    await sleep(2000);
    const refused = (await refusedWrites(redis)) - before;
    expect(refused / ((performance.now() - started) / 1000)).toBeLessThan(35);

    await redis.client.config('SET', 'maxmemory', '0');
    for (const message of messages) await arrivalOf(site, message);
  }),
);
