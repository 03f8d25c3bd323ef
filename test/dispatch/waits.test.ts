import { expect, test } from '@jest/globals';
import { sampleEvent } from '../support/events.js';
import { DELIVERED, REFUSED, RETRY, slack, useDispatcher, webhook, type DirectDispatcher } from './direct.js';
import { answerNext, stateOf } from './steps.js';
import { LONG_BACKOFF } from './support.js';

const openDispatcher = useDispatcher();
const HOUR_SECONDS = 3600;

/** Its reason, and the whole seconds left if they are known. */
async function waitOf({ notifier }: DirectDispatcher, id: string) {
  const { waiting } = await notifier.deliveries.get(id);
  if (waiting === null) return null;
  return [waiting.reason, waiting.until && Math.round((Date.parse(waiting.until) - Date.now()) / 1000)];
}

async function countsOf({ notifier }: DirectDispatcher) {
  const counts = Object.entries((await notifier.overview()).waiting).map(([reason, { count }]) => [
    reason,
    count,
  ]);
  return Object.fromEntries(counts.filter(([, count]) => count));
}

/** Gives a delivery that has failed once. */
async function backOff(direct: DirectDispatcher, channel: unknown = webhook('a'), outcome = RETRY, type?) {
  const id = await direct.accept(channel, type);
  await direct.run();
  await direct.answer(id, outcome);
  return id;
}

/** Gives the five deliveries that have made a channel failing. */
async function makeFailing(direct: DirectDispatcher) {
  const ids: string[] = [];
  while (ids.length < 5) ids.push(await backOff(direct));
  return ids;
}

test('a delivery is queued or paused until a worker takes it, and waits for nothing in flight or finished', async () => {
  const direct = await openDispatcher();
  const id = await direct.accept(webhook('a'));
  expect([await waitOf(direct, id), await countsOf(direct)]).toEqual([['queued', null], { queued: 1 }]);
  expect(await direct.notifier.queues.pause('deliveries')).toMatchObject({ paused: true, backlog: 1 });
  expect([await waitOf(direct, id), await countsOf(direct)]).toEqual([['paused', null], { paused: 1 }]);
  expect(await direct.run()).toEqual([]);
  await direct.notifier.queues.resume('deliveries');
  await direct.run();
  expect([await waitOf(direct, id), await countsOf(direct)]).toEqual([null, {}]);
  await direct.kill(id)();
  expect(await waitOf(direct, id)).toEqual(['queued', null]);
  await direct.run();
  await direct.answer(id, DELIVERED);
  expect(await waitOf(direct, id)).toBeNull();
});

test('a backoff and a pause that the receiver asked for each give their end, and the later one counts', async () => {
  const direct = await openDispatcher({ NOTIFY_BACKOFF_BASE_MS: '60000' });
  const plain = await backOff(direct, webhook('a'));
  const shortly = await backOff(direct, webhook('b'), { ...RETRY, pauseMs: 10_000 });
  const long = await backOff(direct, slack('c'), { ...RETRY, pauseMs: 300_000 });
  const behind = await direct.accept('c');
  await direct.run();
  expect(await Promise.all([plain, shortly, long, behind].map((id) => waitOf(direct, id)))).toEqual([
    ['backoff', 60],
    ['backoff', 60],
    ['retry_after', 300],
    ['retry_after', 300],
  ]);
  expect(await countsOf(direct)).toEqual({ backoff: 2, retry_after: 2 });
  direct.pass(61_000);
  expect(await waitOf(direct, plain)).toEqual(['queued', null]);
});

test("a chat's pace gives a time for the next in line", async () => {
  const direct = await openDispatcher();
  const ids = [await direct.accept(slack('a')), await direct.accept('a'), await direct.accept('a')];
  await direct.run();
  expect((await waitOf(direct, ids[1]))?.[0]).toBe('pace');
  await direct.answer(ids[0], DELIVERED);
  direct.pass(100);
  const { items } = await direct.notifier.deliveries.list({ state: 'pending' });
  expect(items.map(({ waiting }) => waiting?.reason)).toEqual(['pace', 'pace']);
  expect(await waitOf(direct, ids[1])).toEqual(['pace', 1]);
});

test("busy is for a channel's or a tenant's slots, and order for an older event of the job", async () => {
  const direct = await openDispatcher({ NOTIFY_TENANT_CONCURRENCY: '1' });
  await direct.accept(webhook('a'), 'job.failed');
  const [recovery, other] = [await direct.accept('a', 'job.recovered'), await direct.accept('a')];
  await direct.accept(webhook('b'), undefined, 7, 'acme');
  const chat = await direct.accept(slack('c'), undefined, 7, 'acme');
  await direct.run();
  expect(await Promise.all([recovery, other, chat].map((id) => waitOf(direct, id)))).toEqual([
    ['order', null],
    ['busy', null],
    ['busy', null],
  ]);
  expect(await countsOf(direct)).toEqual({ order: 1, busy: 2 });
});

test('a large backlog is counted nearly, with its age, and a replayed delivery waits from its replay', async () => {
  const direct = await openDispatcher({ NOTIFY_DIGESTS: 'false' });
  const old = await backOff(direct, webhook('old'), REFUSED);
  direct.pass(120_000);
  const send = (channel: unknown, length: number) =>
    direct.notifier.enqueue(
      Array.from({ length }, () => ({ event: sampleEvent({ type: 'job.run.failed' }), channels: [channel] })),
    );
  const [first] = await send(slack('a'), 601);
  await send(webhook('b'), 301);
  await direct.run();
  direct.pass(5000);
  await direct.notifier.deliveries.replay(old);
  await direct.answer(await direct.accept(webhook('c')).then((id) => direct.run().then(() => id)), DELIVERED);

  const overview = await direct.notifier.overview();
  expect(overview).toMatchObject({
    pending: 903,
    in_flight: 3,
    oldest_pending: { id: first.delivery_id },
    channels: { active: 4 },
  });
  const { pace, busy } = overview.waiting;
  expect([pace.count, busy.count].map((count) => Math.round(count / 30) * 30)).toEqual([600, 300]);
  expect(Math.floor(pace.longest_seconds)).toBe(5);
});

test('the counts and ages span the whole backlog, however large its events are', async () => {
  const direct = await openDispatcher({ NOTIFY_DIGESTS: 'false' });
  const event = () => sampleEvent({ type: 'job.run.failed', run: { error: 'x'.repeat(8000) } });
  for (const [channel, batches] of [
    [slack('a'), 3],
    [webhook('b'), 3],
  ] as const) {
    for (let batch = 0; batch < batches; batch++) {
      await direct.notifier.enqueue(
        Array.from({ length: 100 }, () => ({ event: event(), channels: [channel] })),
      );
      await direct.run();
      direct.pass(1000);
    }
  }
  const { pace, busy } = (await direct.notifier.overview()).waiting;
  expect([pace.count, busy.count].map((count) => Math.round(count / 50) * 50)).toEqual([300, 300]);
  expect([pace, busy].map(({ longest_seconds }) => Math.floor(longest_seconds))).toEqual([6, 3]);
});

test('the overview counts what ended in each of the last sixty minutes', async () => {
  const direct = await openDispatcher();
  await backOff(direct, webhook('a'), DELIVERED);
  direct.pass(3_600_000);
  await backOff(direct, 'a', REFUSED);
  direct.pass(120_000);
  for (const outcome of [DELIVERED, DELIVERED]) await backOff(direct, 'a', outcome);
  const { recent } = await direct.notifier.overview();
  expect(recent).toHaveLength(60);
  const busy = recent.filter(({ delivered, failed }) => delivered + failed > 0);
  expect(busy.map(({ delivered, failed }) => [delivered, failed])).toEqual([
    [0, 1],
    [2, 0],
  ]);
  expect(Date.parse(recent[59].from) - Date.parse(recent[0].from)).toBe(59 * 60_000);
});

test('cancel fails a delivery in any wait with no worker, frees those behind it, and it can be replayed', async () => {
  const direct = await openDispatcher(LONG_BACKOFF);
  const { deliveries, notices, queues } = direct.notifier;
  const alert = await backOff(direct, webhook('a'), RETRY, 'job.failed');
  const recovery = await direct.accept('a', 'job.recovered');
  await answerNext(direct, RETRY);
  const queued = await direct.accept('a');
  await queues.pause('deliveries');
  for (const id of [alert, queued]) {
    expect(await deliveries.cancel(id)).toMatchObject({
      state: 'failed',
      reason: { code: 'cancelled' },
      waiting: null,
    });
  }
  await expect(deliveries.cancel(alert)).rejects.toMatchObject({ code: 'not_pending' });
  await expect(deliveries.send(alert)).rejects.toMatchObject({ code: 'not_pending' });
  expect((await notices.list()).items).toEqual([]);

  await queues.resume('deliveries');
  expect(await direct.run()).toEqual([recovery]);
  await expect(deliveries.cancel(recovery)).rejects.toMatchObject({ code: 'in_flight' });
  await direct.answer(recovery, DELIVERED);
  await deliveries.replay(queued);
  expect(await direct.run()).toEqual([queued]);
});

test("cancel gives back a dead worker's slot", async () => {
  const direct = await openDispatcher({ NOTIFY_TENANT_CONCURRENCY: '1' });
  const first = await direct.accept(webhook('a'), undefined, 7, 'acme');
  const second = await direct.accept(webhook('b'), undefined, 7, 'acme');
  await direct.run();
  await direct.kill(first)();
  await direct.notifier.deliveries.cancel(first);
  expect(await direct.run()).toEqual([second]);
});

test('send skips the backoff of that one delivery, also on a failing channel, and spends no attempt', async () => {
  const direct = await openDispatcher({ ...LONG_BACKOFF, NOTIFY_MAX_ATTEMPTS: '2' });
  const ids = await makeFailing(direct);
  const untried = [await direct.accept('a'), await direct.accept('a')];
  await direct.run();
  expect([await waitOf(direct, ids[3]), await waitOf(direct, untried[1])]).toEqual([
    ['backoff', HOUR_SECONDS],
    ['backoff', 60],
  ]);
  for (const id of [ids[3], ids[3], untried[1]]) {
    expect(await direct.notifier.deliveries.send(id)).toMatchObject({ waiting: { reason: 'queued' } });
    expect(await direct.run()).toEqual([id]);
    await direct.answer(id, RETRY);
    expect([await direct.run(), await stateOf(direct, id)]).toEqual([[], 'pending']);
  }
});

test('send keeps to Retry-After, pace and order', async () => {
  const direct = await openDispatcher(LONG_BACKOFF);
  const asked = await backOff(direct, webhook('a'), { ...RETRY, pauseMs: 30_000 });
  const paced = await backOff(direct, slack('b'));
  await direct.accept(webhook('c'), 'job.failed');
  const newer = await direct.accept('c', 'job.recovered');
  await direct.run();
  direct.pass(100);
  const reasons = [];
  for (const id of [asked, paced, newer])
    reasons.push((await direct.notifier.deliveries.send(id)).waiting?.reason);
  expect([reasons, await direct.run()]).toEqual([['retry_after', 'pace', 'order'], []]);
  direct.pass(1100);
  expect(await direct.run()).toEqual([paced]);
  direct.pass(29_000);
  expect(await direct.run()).toEqual([asked]);
});
