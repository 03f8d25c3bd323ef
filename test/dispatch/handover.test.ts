import { expect, test } from '@jest/globals';
import { DELIVERED, RETRY, slack, useGate, webhook } from './direct.js';

// Nothing here sweeps, so each wake-up has to come by itself.
const openGate = useGate();

test('a worker that has lost its lock is not let through', async () => {
  const direct = await openGate();
  const id = await direct.accept(webhook('a'));
  await direct.run();
  const { job } = direct.inFlight.get(id)!;
  expect(await direct.gate.enter(id, job.data, 'another token')).toEqual({ verdict: 'lost' });
});

test('an attempt that was taken over cannot end the delivery or give back its slot', async () => {
  const direct = await openGate();
  const [id, next] = [await direct.accept(webhook('a'), 'job.failed'), await direct.accept('a')];
  await direct.run();
  const { job, pass } = direct.inFlight.get(id)!;
  await direct.kill(id)();
  expect(await direct.run()).toEqual([id]);
  await direct.gate.leave(id, job.data, pass, { outcome: 'delivered' });
  expect(await direct.run()).toEqual([]);
  await direct.answer(id, DELIVERED);
  expect(await direct.run()).toEqual([next]);
});

test('a success fills all of a channel, though that takes more than one round of wake-ups', async () => {
  const direct = await openGate({ NOTIFY_CHANNEL_CONCURRENCY: '40' });
  for (let count = 0; count < 45; count++) await direct.accept(webhook('a'));
  await direct.answer((await direct.run())[0], DELIVERED);
  expect(await direct.run()).toHaveLength(40);
});

test('a slot in the pool goes to the next channel as soon as it is free', async () => {
  const direct = await openGate({ NOTIFY_CONCURRENCY: '2', NOTIFY_MAX_ATTEMPTS: '1' });
  for (const id of ['a', 'b']) await direct.accept(webhook(id));
  for (const id of await direct.run()) await direct.answer(id, RETRY);
  const [first, second] = [await direct.accept('a'), await direct.accept('b')];
  expect(await direct.run()).toEqual([first]);
  await direct.answer(first, RETRY);
  expect(await direct.run()).toEqual([second]);
});

test('a channel that gives up its turn at a destination hands it to the next', async () => {
  const direct = await openGate();
  await direct.accept(slack('a'));
  await direct.answer((await direct.run())[0], DELIVERED);
  await direct.accept(slack('b'));
  const next = await direct.accept(slack('c'));
  expect(await direct.run()).toEqual([]);
  await direct.notifier.channels.disable('b');
  await direct.gate.catchUp();
  await direct.run();
  direct.pass(1050);
  expect(await direct.run()).toEqual([next]);
});
