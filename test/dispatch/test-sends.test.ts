import { expect, test } from '@jest/globals';
import { DELIVERED, GONE, RETRY, slack, useDispatcher, webhook } from './direct.js';
import { acceptTest, answerNext, startsAfter } from './steps.js';

const openDispatcher = useDispatcher();

test('a test send keeps to the pace, goes first, and makes the next wait', async () => {
  const direct = await openDispatcher();
  const [first, second] = [
    await direct.accept(slack('a'), 'job.failed', 1),
    await direct.accept('a', 'job.failed', 2),
  ];
  expect(await direct.run()).toEqual([first]);
  const test = await acceptTest(direct, 'a');
  for (const [ending, next] of [
    [first, test],
    [test, second],
  ]) {
    expect(await direct.run()).toEqual([]);
    await direct.answer(ending, DELIVERED);
    expect(await startsAfter(direct, 1000)).toEqual([next]);
  }
});

test('it waits its turn on a channel that is gone and disabled', async () => {
  const direct = await openDispatcher();
  await direct.accept(slack('a'));
  await answerNext(direct, GONE);
  await direct.notifier.channels.disable('a');
  const test = await acceptTest(direct, 'a');
  expect(await startsAfter(direct, 1000)).toEqual([test]);
});

test('on a failing channel it waits for the pace alone, and sending it now costs it no place', async () => {
  const direct = await openDispatcher({ NOTIFY_BACKOFF_BASE_MS: '60000', NOTIFY_DIGESTS: 'false' });
  for (let failures = 0; failures < 5; failures++) {
    direct.pass(1100);
    await direct.accept(slack('a'));
    await answerNext(direct, RETRY);
  }
  direct.pass(100);
  await direct.accept('a', 'job.failed');
  const test = await acceptTest(direct, 'a');
  await direct.run();
  expect((await direct.notifier.deliveries.get(test)).waiting?.reason).toBe('pace');
  await direct.notifier.deliveries.send(test);
  direct.pass(1100);
  expect(await direct.run()).toEqual([test]);
});

test('it fails at once, with the cause, under a pause that is longer than anyone waits', async () => {
  const direct = await openDispatcher();
  await direct.accept(webhook('a'));
  await answerNext(direct, { ...RETRY, pauseMs: 600_000 });
  direct.pass(500);
  const test = await acceptTest(direct, 'a');
  expect(await direct.run()).toEqual([]);
  expect(await direct.notifier.deliveries.get(test)).toMatchObject({
    state: 'failed',
    reason: {
      code: 'expired',
      message: expect.stringMatching(/asked for a pause, of which 600 seconds/),
    },
  });
});
