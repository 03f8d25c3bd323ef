import { describe, expect, test } from '@jest/globals';
import type { DeliveryQuery } from '../../../src/operations/requests.js';
import { tidyIndex } from '../../../src/store/deliveries/retention.js';
import { DELIVERED, REFUSED, useDispatcher, webhook } from '../../dispatch/direct.js';
import { acceptMany, answerAll } from '../../dispatch/steps.js';
import { arrivals, LONG_BACKOFF, send, settled } from '../../dispatch/support.js';
import { sampleEvent } from '../../support/events.js';
import { historyKeys, leftovers } from '../../support/stored.js';
import { waitFor } from '../../support/wait.js';
import { useWorld } from '../../support/world.js';

const [openDispatcher, createWorld] = [useDispatcher(), useWorld()];
const HOUR_MS = 3_600_000;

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
    const direct = await openDispatcher({ NOTIFY_CHANNEL_CONCURRENCY: '1' });
    const ids = await acceptMany(direct, 'later', 130);
    await acceptMany(direct, 'other', 3);
    await direct.run();
    await direct.put(webhook('later'));
    const { deliveries } = direct.notifier;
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
    await deliveries.replayMany({ channel: 'later', reason: 'unknown_channel' }, ({ replayed }) => {
      progress.push(replayed);
      // As a real batch takes.
      direct.pass(1);
    });
    expect([progress, await answerAll(direct)]).toEqual([[50, 100, 130], ids]);
  });

  test("of many, like cancelling, reaches large events, and takes no event's field for a mark of ours", async () => {
    const { notifier } = await openDispatcher();
    const { deliveries } = notifier;
    const more = { isTest: true, code: 'timeout', padding: 'x'.repeat(150_000) };
    for (const id of ['1', '2', '3', '4', '5'])
      await notifier.enqueue({ event: sampleEvent({ id, ...more }), channels: [webhook('a')] });
    expect(await deliveries.cancelMany({ reason: 'timeout' })).toMatchObject({ cancelled: 0 });
    expect(await deliveries.cancelMany()).toMatchObject({ cancelled: 5 });
    const progress: number[] = [];
    await deliveries.replayMany({ reason: 'cancelled' }, ({ replayed }) => progress.push(replayed));
    expect([progress.length > 2, progress.at(-1)]).toEqual([true, 5]);
  });

  test('of many skips what a later delivery superseded, even once that is forgotten; of one warns', async () => {
    const direct = await openDispatcher({ NOTIFY_KEEP_DELIVERED_COUNT: '0' });
    const { deliveries } = direct.notifier;
    const [stale, recovery, current] = [
      await direct.accept(webhook('a'), 'job.failed'),
      await direct.accept('a', 'job.recovered'),
      await direct.accept('a', 'job.failed'),
    ];
    await answerAll(direct, (id) => (id === recovery ? DELIVERED : REFUSED));
    direct.pass(60_000);
    await direct.run();
    expect((await deliveries.list()).items).toHaveLength(2);
    expect(await deliveries.replayMany()).toMatchObject({ replayed: 1, superseded: 1 });
    expect(await answerAll(direct)).toEqual([current]);
    expect((await deliveries.replay(stale)).warning).toContain('may mislead');
  });

  test('of one warns, and of many skips, while a later one is on its way', async () => {
    const direct = await openDispatcher();
    const older = await direct.accept('a', 'job.recovered');
    await direct.run();
    expect([await direct.accept(webhook('a'), 'job.failed')]).toEqual(await direct.run());
    expect(await direct.notifier.deliveries.replayMany()).toMatchObject({ replayed: 0, superseded: 1 });
    expect((await direct.notifier.deliveries.replay(older)).warning).toContain('may mislead');
  });

  test('of an alert whose recovery failed too warns, and of many takes it only with that recovery', async () => {
    const direct = await openDispatcher();
    const { deliveries } = direct.notifier;
    const alert = await direct.accept(webhook('a'), 'job.failed');
    await answerAll(direct, () => REFUSED);
    const until = (await deliveries.get(alert)).accepted_at;
    direct.pass(5);
    const recovery = await direct.accept('a', 'job.recovered');
    expect(await deliveries.replay(alert, { dry_run: true })).toMatchObject({
      state: 'failed',
      warning: null,
    });
    await deliveries.cancel(recovery);

    expect((await deliveries.replay(alert, { dry_run: true })).warning_code).toBe('job_up');
    await expect(deliveries.replay(alert, { unless_misleading: true })).rejects.toMatchObject({
      code: 'would_mislead',
    });
    for (const filter of [{ until }, { reason: 'http_status' }] as const)
      expect(await deliveries.replayMany(filter)).toMatchObject({ replayed: 0, superseded: 1 });
    expect(await deliveries.replayMany()).toMatchObject({ replayed: 2, superseded: 0 });
    expect(await answerAll(direct)).toEqual([alert, recovery]);
  });

  test('as of a time applies once, even if the delivery has failed again since', async () => {
    const direct = await openDispatcher();
    const { deliveries } = direct.notifier;
    const id = await direct.accept(webhook('a'));
    await answerAll(direct, () => REFUSED);
    const as_of = (await deliveries.get(id)).finished_at!;
    direct.pass(5);
    await deliveries.replay(id, { as_of });
    await expect(deliveries.replay(id, { as_of })).rejects.toMatchObject({ code: 'state_changed' });
    await answerAll(direct, () => REFUSED);
    await expect(deliveries.replay(id, { as_of })).rejects.toMatchObject({ code: 'state_changed' });
    expect(await deliveries.replayMany({ as_of })).toMatchObject({ replayed: 0, superseded: 0 });
  });

  test('of a delivered one warns when a later one has arrived', async () => {
    const direct = await openDispatcher();
    const [older, newer] = [
      await direct.accept(webhook('a'), 'job.failed'),
      await direct.accept('a', 'job.failed'),
    ];
    await answerAll(direct);
    expect((await direct.notifier.deliveries.replay(older)).warning).toContain('may mislead');
    expect((await direct.notifier.deliveries.replay(newer)).warning).toBeNull();
  });
});

test('a bulk cancel goes by the reason of the last attempt', async () => {
  const world = await createWorld(LONG_BACKOFF);
  const { deliveries } = world.notifier;
  world.receiver.on('/1', () => 500);
  const [receipt] = await send(world, world.webhook(1));
  await world.startWorker();
  await waitFor('an attempt', async () => (await deliveries.get(receipt.delivery_id!)).reason);
  expect(await deliveries.cancelMany({ reason: 'timeout' })).toMatchObject({ cancelled: 0 });
  expect(await deliveries.cancelMany({ reason: 'http_status' })).toMatchObject({ cancelled: 1 });
});

test('a worker prunes the history by itself', async () => {
  const world = await createWorld({ NOTIFY_KEEP_DELIVERED_COUNT: '0' });
  await send(world, world.webhook(1));
  await world.startWorker();
  await waitFor('pruning', async () => (await world.notifier.deliveries.list()).items.length === 0);
  expect(arrivals(world)).toHaveLength(1);
});

test('history ends by count and by age, and leaves nothing behind', async () => {
  const direct = await openDispatcher({ NOTIFY_KEEP_DELIVERED_COUNT: '3' });
  for (let count = 0; count < 10; count++)
    await direct.accept(webhook('a'), 'job.failed', Number.MAX_SAFE_INTEGER);
  for (let count = 0; count < 2; count++) await direct.accept('unknown', 'job.failed');
  await answerAll(direct);
  direct.pass(60_000);
  await direct.run();
  expect((await direct.notifier.deliveries.list()).items).toHaveLength(5);
  direct.pass(365 * 24 * HOUR_MS);
  await direct.run();
  expect([await historyKeys(direct.client), await leftovers(direct.client)]).toEqual([[], []]);
});

test('a delivery whose job was removed by hand is out of the indexes after a day', async () => {
  const direct = await openDispatcher();
  const { store, queues } = direct.context;
  await queues.deliveries.remove(await direct.accept(webhook('a')));
  direct.pass(25 * HOUR_MS);
  await direct.run();
  await Promise.all(Array.from({ length: 4099 }, () => tidyIndex(store)));
  expect([await historyKeys(direct.client), (await direct.notifier.overview()).pending]).toEqual([[], 0]);
});

test('a bulk replay that must read a large later event for each delivery takes a script for each', async () => {
  const direct = await openDispatcher();
  for (let count = 0; count < 10; count++) {
    const id = await direct.accept(webhook('a'), 'job.failed');
    await direct.notifier.deliveries.cancel(id);
  }
  await direct.notifier.enqueue({ event: sampleEvent({ extra: 'x'.repeat(300_000) }), channels: ['a'] });
  await direct.client.config('RESETSTAT');
  expect(await direct.notifier.deliveries.replayMany({ reason: 'cancelled', dry_run: true })).toMatchObject({
    replayed: 10,
  });
  const [, scripts] = /cmdstat_evalsha:calls=(\d+)/.exec(await direct.client.info('commandstats'))!;
  expect(Number(scripts)).toBeGreaterThanOrEqual(9);
});
