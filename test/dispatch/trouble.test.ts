// Trouble on our own side: workers that die, what we lack, a full Redis and damaged records.
import { expect, test } from '@jest/globals';
import { damageOrder, leftovers } from '../support/stored.js';
import { DELIVERED, REFUSED, RETRY, useDispatcher, webhook } from './direct.js';
import { answerAll, startsWithin, stateOf } from './steps.js';

const openDispatcher = useDispatcher();

test('a delivery whose worker dies in five attempts in a row fails, and one that is only beside it does not', async () => {
  const direct = await openDispatcher();
  const [fatal, beside] = [
    await direct.accept(webhook('a'), 'job.failed'),
    await direct.accept(webhook('b')),
  ];
  let deaths = 0;
  while ((await stateOf(direct, fatal)) === 'pending') {
    const started = await startsWithin(direct, 100_000);
    const isDeadly = started.includes(fatal);
    for (const id of started) await (isDeadly ? direct.kill(id)() : direct.answer(id, DELIVERED));
    deaths += Number(isDeadly);
  }
  expect([deaths, await stateOf(direct, fatal)]).toEqual([5, 'internal_error']);
  expect((await direct.notifier.notices.list()).items).toMatchObject([
    { type: 'delivery.failed', delivery_id: fatal },
  ]);
  for (const id of await startsWithin(direct, 100_000)) await direct.answer(id, DELIVERED);
  expect([await stateOf(direct, beside), await leftovers(direct.client)]).toEqual(['delivered', []]);
});

test('the answer to an attempt that was taken over is ignored', async () => {
  const direct = await openDispatcher();
  const id = await direct.accept(webhook('a'));
  await direct.run();
  const answerLate = direct.freeze(id);
  await direct.kill(id)();
  expect(await direct.run()).toEqual([id]);
  await answerLate(REFUSED);
  await direct.answer(id, DELIVERED);
  expect(await stateOf(direct, id)).toBe('delivered');
});

test('an answer that reaches Redis twice counts once', async () => {
  const direct = await openDispatcher();
  const id = await direct.accept(webhook('a'));
  await direct.run();
  const answerAgain = direct.freeze(id);
  await direct.answer(id, RETRY);
  await answerAgain(RETRY);
  expect((await direct.context.queues.deliveries.getJobLogs(id)).count).toBe(1);
});

test('a delivery that is put off for something of ours can be sent at once, and expires with a notice', async () => {
  const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1' });
  const id = await direct.accept(webhook('a'), 'job.failed');
  await direct.run();
  await direct.postpone(id, 'This service has no mail relay.');
  expect(await direct.run()).toEqual([]);
  await direct.notifier.deliveries.send(id);
  expect(await direct.run()).toEqual([id]);
  direct.pass(72 * 3_600_000);
  await direct.postpone(id, 'This service has no mail relay.');
  expect((await direct.notifier.notices.list()).items).toMatchObject([
    { delivery_id: id, reason: { code: 'expired', message: expect.stringContaining('no mail relay') } },
  ]);
});

test('a full Redis records what has been sent, and starts nothing', async () => {
  const direct = await openDispatcher();
  const [sent, next] = [await direct.accept(webhook('a')), await direct.accept('a')];
  await direct.run();
  await direct.client.config('SET', 'maxmemory', 1);
  try {
    await direct.answer(sent, DELIVERED);
    expect([await direct.run(), await stateOf(direct, sent)]).toEqual([[], 'delivered']);
  } finally {
    await direct.client.config('SET', 'maxmemory', 0);
  }
  expect(await direct.run()).toEqual([next]);
});

test("a job's damaged order stops no other delivery", async () => {
  const direct = await openDispatcher();
  const ids = [await direct.accept(webhook('a'), 'job.failed'), await direct.accept('a', 'job.failed', 8)];
  await damageOrder(direct.client, 7, 'a');
  expect(await answerAll(direct)).toEqual(ids);
  expect([await stateOf(direct, ids[0]), (await direct.notifier.channels.get('a')).pending]).toEqual([
    'delivered',
    0,
  ]);
});

test('after days with no worker, a recovery still follows its alert', async () => {
  const direct = await openDispatcher();
  const ids = [await direct.accept(webhook('a'), 'job.failed'), await direct.accept('a', 'job.recovered')];
  direct.pass(100 * 3_600_000);
  expect(await answerAll(direct)).toEqual(ids);
});
