import { expect, test } from '@jest/globals';
import { queuePlans, receiptsOf } from '../../src/intake/queue-plans.js';
import { sampleEvent } from '../support/events.js';
import { DELIVERED, GONE, RETRY, slack, useGate, webhook, type DirectGate } from './direct.js';

const openGate = useGate();

async function acceptTest({ context }: DirectGate, id: string) {
  const candidates = [
    { event: sampleEvent({ type: 'job.run.succeeded' }), channel: { id }, isConditional: false },
  ];
  const plan = { jobId: 0, channels: [{ id }], candidates, isTest: true };
  const [result] = await queuePlans(context.store, [{ plan }], { mostPerChannel: 1000 });
  return receiptsOf(plan, result)[0].delivery_id!;
}

test('a test send keeps to the pace, goes first, and makes the next wait', async () => {
  const direct = await openGate();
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
    direct.pass(950);
    expect(await direct.run()).toEqual([]);
    direct.pass(100);
    expect(await direct.run()).toEqual([next]);
  }
});

test('it waits its turn on a channel that is gone and disabled, without being woken in vain', async () => {
  const direct = await openGate();
  await direct.accept(slack('a'));
  await direct.answer((await direct.run())[0], GONE);
  await direct.notifier.channels.disable('a');
  const test = await acceptTest(direct, 'a');
  expect([(await direct.step())?.answer.verdict, await direct.step()]).toEqual(['wait', undefined]);
  direct.pass(1050);
  expect(await direct.run()).toEqual([test]);
});

test('on a failing channel it waits for the pace alone, and sending it now costs it no place', async () => {
  const direct = await openGate({ NOTIFY_BACKOFF_BASE_MS: '60000' });
  for (let failures = 0; failures < 5; failures++) {
    direct.pass(1100);
    await direct.accept(slack('a'));
    await direct.answer((await direct.run())[0], RETRY);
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
  const direct = await openGate();
  await direct.accept(webhook('a'));
  await direct.answer((await direct.run())[0], { ...RETRY, pauseMs: 600_000 });
  direct.pass(500);
  await acceptTest(direct, 'a');
  expect((await direct.step())?.answer).toEqual({
    verdict: 'refuse',
    reason: {
      code: 'expired',
      message: expect.stringMatching(/asked for a pause, of which 600 seconds/),
    },
  });
});
