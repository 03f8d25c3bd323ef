import { expect, test } from '@jest/globals';
import { leftovers } from '../support/stored.js';
import { DELIVERED, REFUSED, RETRY, useDispatcher, webhook, type DirectDispatcher } from './direct.js';
import { acceptMany, answerAll, answerNext, startsWithin, stateOf } from './steps.js';

const openDispatcher = useDispatcher();

/** Passes the time, and gives what was tried. Whatever `isTaken` is delivered. */
async function play(
  direct: DirectDispatcher,
  seconds: number,
  isTaken: (id: string) => boolean,
  isUnanswered = false,
) {
  const tried: string[] = [];
  for (let passed = 0; passed < seconds; passed += passed < 40 ? 1 : 20) {
    for (let id; ([id] = await direct.run()).length > 0; tried.push(id))
      await direct.answer(id, isTaken(id) ? DELIVERED : RETRY, { isUnanswered });
    direct.pass(passed < 40 ? 1000 : 20_000);
  }
  return tried;
}

test.each([0, 600])(
  'a new alert arrives within 30 s of a recovery that the receiver has refused for %d s, and is the last word',
  async (seconds) => {
    const direct = await openDispatcher();
    const recovery = await direct.accept(webhook('a'), 'job.recovered');
    await play(direct, seconds, () => false);
    const alert = await direct.accept('a', 'job.failed');
    expect((await play(direct, 20, (id) => id === alert)).at(-1)).toBe(alert);
    expect([await stateOf(direct, recovery), await stateOf(direct, alert)]).toEqual([
      'superseded',
      'delivered',
    ]);
    expect(await direct.notifier.deliveries.replayMany()).toMatchObject({ replayed: 0, superseded: 1 });
    expect((await direct.notifier.notices.list()).items.map(({ type }) => type)).not.toContain(
      'delivery.failed',
    );
    expect(await leftovers(direct.client)).toEqual([]);
  },
);

test.each([
  ['answers everything with 503', false, 1],
  ['does not answer', true, 0],
])('a receiver that %s gets every event in order once it is back', async (_name, isUnanswered, tries) => {
  const direct = await openDispatcher();
  const ids: string[] = [];
  for (const type of ['job.failed', 'job.recovered', 'job.failed'] as const)
    ids.push(await direct.accept(webhook('a'), type));
  const tried = await play(direct, 400, () => false, isUnanswered);
  expect(tried.filter((id) => id !== ids[0])).toHaveLength(tries);
  expect(await play(direct, 800, () => true)).toEqual(ids);
});

/** Refuses all else until this one starts, and leaves it in flight. */
async function refuseUntil(direct: DirectDispatcher, wanted: string) {
  for (let id; ([id] = await startsWithin(direct, 60_000))[0] !== wanted;) await direct.answer(id, RETRY);
}

test.each([
  ['one of those jobs', 100, 30],
  ['another job', 999, 61],
])(
  'an alert of %s does not wait for ten refused recoveries to have their turns',
  async (_name, job, seconds) => {
    const direct = await openDispatcher();
    await acceptMany(direct, webhook('a'), 10, 'job.recovered');
    await play(direct, 300, () => false);
    const [alert, acceptedAt] = [await direct.accept('a', 'job.failed', job), Date.now()];
    await refuseUntil(direct, alert);
    expect(Date.now() - acceptedAt).toBeLessThan(seconds * 1000);
  },
);

test('once a failing channel works, its retries go in the order of their time again', async () => {
  const direct = await openDispatcher({ NOTIFY_CHANNEL_CONCURRENCY: '1' });
  const older = await acceptMany(direct, webhook('a'), 6, 'job.failed');
  await play(direct, 100, () => false);
  const newer = [await direct.accept('a', 'job.failed', 1), await direct.accept('a', 'job.failed', 2)];
  expect(await play(direct, 100, () => true)).toEqual([newer[0], ...older, newer[1]]);
});

test.each([
  ['is put off', (direct, id) => direct.postpone(id, 'The resolver is down.')],
  [
    'is refused by a URL that has been mended',
    (direct, id) => direct.put(webhook('a', 'new')).then(() => direct.answer(id, REFUSED)),
  ],
  ['loses its worker', (direct, id) => direct.kill(id)()],
])('when the alert that is tried ahead %s, both go in order', async (_name, end) => {
  const direct = await openDispatcher();
  const ids = [await direct.accept(webhook('a'), 'job.recovered'), await direct.accept('a', 'job.failed')];
  await refuseUntil(direct, ids[1]);
  await end(direct, ids[1]);
  expect(await play(direct, 100, () => true)).toEqual(ids);
});

test('an alert that was tried ahead in vain has a backoff of its own afterwards', async () => {
  const direct = await openDispatcher();
  const recovery = await direct.accept(webhook('a'), 'job.recovered');
  for (let hours = 0; hours < 11; hours++) {
    direct.pass(7_200_000);
    await answerNext(direct, RETRY);
  }
  const alert = await direct.accept('a', 'job.failed');
  await refuseUntil(direct, alert);
  await direct.answer(alert, RETRY);
  direct.pass(61_000);
  expect([await answerNext(direct), await answerNext(direct, RETRY)]).toEqual([recovery, alert]);
  expect(await startsWithin(direct, 30_000)).toEqual([alert]);
});

test('nothing older follows a recovery that has overtaken, though the oldest is cancelled meanwhile', async () => {
  const direct = await openDispatcher();
  const [first, second] = [
    await direct.accept(webhook('a'), 'job.failed'),
    await direct.accept('a', 'job.failed'),
  ];
  const recovery = await direct.accept('a', 'job.recovered');
  await refuseUntil(direct, recovery);
  await direct.notifier.deliveries.cancel(first);
  await direct.answer(recovery, DELIVERED);
  expect([await answerAll(direct), await stateOf(direct, second)]).toEqual([[], 'superseded']);
});
