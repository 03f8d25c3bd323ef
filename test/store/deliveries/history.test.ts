import { describe, expect, test } from '@jest/globals';
import { idAt } from '../../../src/store/deliveries/job.js';
import { pruneHistory, tidyIndex } from '../../../src/store/deliveries/retention.js';
import type { DeliveryQuery } from '../../../src/operations/requests.js';
import { arrivals, hold, LONG_BACKOFF, send, settled } from '../../dispatch/support.js';
import { sampleEvent } from '../../support/events.js';
import { waitFor } from '../../support/wait.js';
import { useWorld } from '../../support/world.js';

const createWorld = useWorld();

test('deliveries are found by channel, job, event, state and time, newest first and paged', async () => {
  const world = await createWorld(LONG_BACKOFF);
  await world.startWorker();
  world.receiver.on('/failed', () => 400);
  world.receiver.on('/pending', () => 500);
  const channels = ['delivered', 'failed', 'pending'].map((state) => world.webhook(state));
  const jobIds = [1, 2, Number.MAX_SAFE_INTEGER];
  for (let index = 0; index < 9; index++) {
    await world.notifier.enqueue({
      event: sampleEvent({ id: `e${index}`, type: 'job.run.failed', job: { id: jobIds[index % 3] } }),
      channels,
    });
  }
  await settled(world, 0);

  async function find(query: DeliveryQuery, cursor?: string): Promise<string[]> {
    const { items, next_cursor } = await world.notifier.deliveries.list({ ...query, limit: 2, cursor });
    return [...items.map(({ id }) => id), ...(next_cursor ? await find(query, next_cursor) : [])];
  }
  const { items: all } = await world.notifier.deliveries.list();
  expect(all.map(({ event_id, state }) => event_id + state)).toEqual(
    [8, 7, 6, 5, 4, 3, 2, 1, 0].flatMap((index) =>
      ['pending', 'failed', 'delivered'].map((state) => `e${index}${state}`),
    ),
  );
  const [until, since] = [all[6].accepted_at, all[20].accepted_at];
  const cases: [DeliveryQuery, (delivery: (typeof all)[number]) => boolean][] = [
    [{}, () => true],
    [{ channel: 'failed' }, ({ channel_id }) => channel_id === 'failed'],
    [{ state: 'pending' }, ({ state }) => state === 'pending'],
    [{ event: 'e4' }, ({ event_id }) => event_id === 'e4'],
    [
      { job: jobIds[2], state: 'delivered' },
      ({ event, state }) => event.job.id === jobIds[2] && state === 'delivered',
    ],
    [{ job: '1', channel: 'pending' }, ({ event, state }) => event.job.id === 1 && state === 'pending'],
    [{ channel: 'failed', state: 'delivered' }, () => false],
    [
      { until: `${until.slice(0, 19)}Z` },
      ({ accepted_at }) => accepted_at.slice(0, 19) <= until.slice(0, 19),
    ],
    [{ since, until }, ({ accepted_at }) => accepted_at >= since && accepted_at <= until],
  ];
  for (const [query, matches] of cases)
    expect(await find(query)).toEqual(all.filter(matches).map(({ id }) => id));

  await expect(world.notifier.deliveries.list({ since: '2026-01-01 10:00:00' })).rejects.toThrow(
    'since: has no time zone',
  );
  await expect(world.notifier.deliveries.get('meta')).rejects.toMatchObject({ code: 'not_found' });
});

describe('replay', () => {
  test('of one gives fresh attempts, the same bytes, and keeps the record', async () => {
    const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '2' });
    world.receiver.on('/1', () => (world.receiver.requests.length < 4 ? 500 : 200));
    const [receipt] = await send(world, world.webhook(1));
    await expect(world.notifier.deliveries.replay(receipt.delivery_id!)).rejects.toMatchObject({
      code: 'still_pending',
    });
    await world.startWorker();
    const { id } = await world.finished(receipt);
    expect(await world.notifier.deliveries.replay(id)).toMatchObject({ id, warning: null });
    expect(await world.finished(receipt)).toMatchObject({
      state: 'delivered',
      reason: null,
      attempts: [{}, {}, {}, { status: 200 }],
    });
    expect(new Set(world.receiver.requests.map(({ body }) => body)).size).toBe(1);
    expect(await world.context.queues.deliveries.getJobCounts('failed', 'completed')).toMatchObject({
      failed: 0,
      completed: 1,
    });
  });

  test('of many goes by filter, oldest first, with progress, and a dry run changes nothing', async () => {
    const world = await createWorld({ NOTIFY_CHANNEL_CONCURRENCY: '1' });
    await world.startWorker();
    const receipts = await send(world, 'later', 130);
    await send(world, 'other', 3);
    await world.drained();
    await world.notifier.channels.put(world.webhook('later'));
    const { deliveries } = world.notifier;
    expect(await deliveries.replayMany({ dry_run: true })).toEqual({
      replayed: 133,
      superseded: 0,
      dry_run: true,
    });
    expect(await deliveries.replayMany({ reason: 'timeout' })).toMatchObject({ replayed: 0 });
    await expect(deliveries.replayMany({ chanel: 'later' } as object)).rejects.toThrow(
      'chanel: is not a known field',
    );

    const progress: number[] = [];
    await deliveries.replayMany({ channel: 'later', reason: 'unknown_channel' }, ({ replayed }) =>
      progress.push(replayed),
    );
    await world.drained();
    expect(progress).toEqual([100, 130]);
    expect(arrivals(world)).toEqual(receipts.map(({ event_id }) => event_id));
  });

  test('of many skips what a later delivery superseded, even once that is forgotten; of one warns', async () => {
    const world = await createWorld({ NOTIFY_KEEP_DELIVERED_COUNT: '0' });
    await world.startWorker();
    world.receiver.on('/1', ({ body }) => (body.includes('job.recovered') ? 200 : 400));
    const [stale] = await send(world, world.webhook(1), 1, 'job.failed');
    await send(world, 1, 1, 'job.recovered');
    const [current] = await send(world, 1, 1, 'job.failed');
    await world.drained();
    await waitFor(
      'the recovery to be pruned',
      async () => (await world.notifier.deliveries.list()).items.length === 2,
    );

    world.receiver.on('/1', () => 200);
    expect(await world.notifier.deliveries.replayMany()).toMatchObject({ replayed: 1, superseded: 1 });
    await world.drained();
    expect(arrivals(world).slice(1)).toEqual([current.event_id]);
    expect((await world.notifier.deliveries.replay(stale.delivery_id!)).warning).toContain('may mislead');
  });

  test('of one warns, and of many skips, while a later one is on its way', async () => {
    const world = await createWorld();
    await world.startWorker();
    const [older] = await send(world, 1, 1, 'job.recovered');
    await world.finished(older);
    const held = hold(world, '/1');
    await send(world, world.webhook(1), 1, 'job.failed');
    await settled(world, 1, held);
    expect(await world.notifier.deliveries.replayMany()).toMatchObject({ replayed: 0, superseded: 1 });
    expect((await world.notifier.deliveries.replay(older.delivery_id!)).warning).toContain('may mislead');
  });

  test('of a delivered one warns when a later one has arrived', async () => {
    const world = await createWorld();
    await world.startWorker();
    const [older, newer] = await send(world, world.webhook(1), 2, 'job.failed');
    await world.drained();
    expect((await world.notifier.deliveries.replay(older.delivery_id!)).warning).toContain('may mislead');
    expect((await world.notifier.deliveries.replay(newer.delivery_id!)).warning).toBeNull();
  });
});

test('history ends by count and by age, and leaves nothing behind', async () => {
  const world = await createWorld({ NOTIFY_KEEP_DELIVERED_COUNT: '3' });
  const { client } = world.redis;
  await world.startWorker();
  await send(world, world.webhook(1), 10, 'job.failed', Number.MAX_SAFE_INTEGER);
  await send(world, 'unknown', 2, 'job.failed');
  await world.drained();
  await waitFor('pruning', async () => (await world.notifier.deliveries.list()).items.length === 5);

  for (const key of ['{cronengine}:deliveries:completed', '{cronengine}:deliveries:failed']) {
    await client.zunionstore(key, 1, key, 'WEIGHTS', 0.5);
  }
  await pruneHistory(world.context.store, world.settingsWith());
  const left = (await client.keys('*')).filter((key) => /:(history|unsent|order):|:d[\da-f]{13}\b/.test(key));
  expect(left.sort()).toEqual(['{cronengine}:history:clock', '{cronengine}:history:cursor']);
});

test('index entries whose job never came are tidied away after a day', async () => {
  const world = await createWorld();
  const [old, recent] = [25, 23].map((hours) => idAt((Date.now() - hours * 3_600_000) * 1000));
  await world.redis.client.zadd('{cronengine}:history:pending', 0, old, 0, recent);
  await world.redis.client.zadd('{cronengine}:history:fff', 0, `0123456789ab${old}`);
  await world.notifier.deliveries.list();
  for (let step = 0; step < 4099; step++) await tidyIndex(world.context.store);
  expect(await world.redis.client.zrange('{cronengine}:history:pending', '0', '-1')).toEqual([recent]);
  expect(await world.redis.client.exists('{cronengine}:history:fff')).toBe(0);
});
