import { expect, test } from '@jest/globals';
import { leftovers } from '../support/stored.js';
import { DELIVERED, RETRY, slack, useDispatcher, webhook } from './direct.js';
import { acceptMany, answerAll, answerNext, startsAfter, startsWithin, stateOf } from './steps.js';
import { LONG_BACKOFF } from './support.js';

const openDispatcher = useDispatcher();

test('each newer event hurries the oldest for free, and a receiver that was down gets them all in order', async () => {
  const direct = await openDispatcher({ ...LONG_BACKOFF, NOTIFY_MAX_ATTEMPTS: '2' });
  const ids: string[] = [];
  for (const type of ['job.failed', 'job.recovered', 'job.failed'] as const) {
    ids.push(await direct.accept(webhook('a'), type));
    expect([await answerNext(direct, RETRY), await direct.run()]).toEqual([ids[0], []]);
  }
  ids.push(await direct.accept('a', 'job.recovered'));
  expect(await answerAll(direct)).toEqual(ids);
});

test("other jobs' alerts and every-run events go past a job's order", async () => {
  const direct = await openDispatcher(LONG_BACKOFF);
  for (const type of ['job.failed', 'job.recovered'] as const) {
    await direct.accept(webhook('a'), type);
    await answerNext(direct, RETRY);
  }
  const others = [await direct.accept('a', 'job.failed', 8), await direct.accept('a', 'job.run.succeeded')];
  expect([await answerNext(direct), await direct.run()]).toEqual([
    others[0],
    expect.arrayContaining([others[1]]),
  ]);
});

test('the newer one goes once the older has failed for good', async () => {
  const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1' });
  const ids = [await direct.accept(webhook('a'), 'job.failed'), await direct.accept('a', 'job.recovered')];
  expect(await answerAll(direct, (id) => (id === ids[0] ? RETRY : DELIVERED))).toEqual(ids);
});

test('a refused alert does not hold up the next one of its job', async () => {
  const direct = await openDispatcher();
  const refused = await direct.accept('late', 'job.failed');
  const next = await direct.accept(webhook('late'), 'job.failed');
  expect([await direct.run(), await stateOf(direct, refused)]).toEqual([[next], 'unknown_channel']);
});

test("in a channel's line alerts go first, and each kind in the order of acceptance", async () => {
  const direct = await openDispatcher({ NOTIFY_CHANNEL_CONCURRENCY: '1' });
  const [first, ...everyRun] = await acceptMany(direct, webhook('a'), 10);
  await direct.run();
  const alerts = await acceptMany(direct, 'a', 3, 'job.failed');
  await direct.answer(first, DELIVERED);
  expect(await answerAll(direct)).toEqual([...alerts, ...everyRun]);
});

test('at a destination that channels share, an alert goes first', async () => {
  const direct = await openDispatcher();
  await direct.accept(slack('a'));
  await answerNext(direct);
  await direct.accept(slack('b'));
  await direct.run();
  const alert = await direct.accept(slack('c'), 'job.failed');
  expect(await startsAfter(direct, 1000)).toEqual([alert]);
});

test("a killed worker's alert is sent again before its recovery, at no cost in attempts", async () => {
  const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1' });
  const ids = [await direct.accept(webhook('a'), 'job.failed'), await direct.accept('a', 'job.recovered')];
  const takeBack = direct.kill((await direct.run())[0]);
  direct.pass(10_000);
  expect(await direct.run()).toEqual([]);
  await takeBack();
  expect(await answerAll(direct)).toEqual(ids);
  direct.pass(60_000);
  await direct.run();
  expect(await leftovers(direct.client)).toEqual([]);
});

test('a job that is removed from BullMQ by hand holds up neither its order nor its channel', async () => {
  const direct = await openDispatcher(LONG_BACKOFF);
  const remove = (id: string) => direct.context.queues.deliveries.remove(id);
  const [older, newer] = [
    await direct.accept(webhook('a'), 'job.failed'),
    await direct.accept('a', 'job.recovered'),
  ];
  await answerAll(direct, () => RETRY);
  await remove(older);
  expect(await startsWithin(direct, 30_000)).toEqual([newer]);

  const [first, removed, next] = await acceptMany(direct, webhook('b'), 3);
  await direct.run();
  await remove(removed);
  await direct.answer(first, RETRY);
  expect(await startsWithin(direct, 30_000)).toEqual([next]);
});
