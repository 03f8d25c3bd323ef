import { expect, test } from '@jest/globals';
import { generateKey, Keyring } from '../../src/store/channels/keyring.js';
import { rotateKeys } from '../../src/store/channels/rotation.js';
import { idAt } from '../../src/store/deliveries/job.js';
import { sampleEvent } from '../support/events.js';
import { DELIVERED, GONE, REFUSED, RETRY, slack, useGate, webhook, type DirectGate } from './direct.js';
import { LONG_BACKOFF } from './support.js';

const openGate = useGate();
const MARGIN_MS = 50;

/** Nothing starts until just before this wait is over, and what is given back starts just after. */
async function startsAfter(direct: DirectGate, waitMs: number) {
  expect(await direct.run()).toEqual([]);
  direct.pass(waitMs - MARGIN_MS);
  await direct.upkeep();
  expect(await direct.run()).toEqual([]);
  direct.pass(2 * MARGIN_MS);
  return direct.run();
}

async function acceptMany(direct: DirectGate, channel: unknown, count: number) {
  const ids: string[] = [];
  while (ids.length < count) ids.push(await direct.accept(channel));
  return ids;
}

async function failNext(direct: DirectGate, count: number) {
  for (let done = 0; done < count; done++) await direct.answer((await direct.run())[0], RETRY);
}

test('after five failures in a row a channel is failing, and the gap between its attempts doubles up to a minute', async () => {
  const direct = await openGate({ NOTIFY_MAX_ATTEMPTS: '1', NOTIFY_BACKOFF_BASE_MS: '10000' });
  await acceptMany(direct, webhook('a'), 10);
  await failNext(direct, 4);
  expect(await direct.notifier.channels.get('a')).toMatchObject({ status: 'active', reason: null });
  await failNext(direct, 1);
  expect(await direct.notifier.channels.get('a')).toMatchObject({
    status: 'failing',
    reason: { code: 'http_status' },
  });
  for (const gapMs of [10_000, 20_000, 40_000, 60_000, 60_000]) {
    const started = await startsAfter(direct, gapMs);
    expect(started).toHaveLength(1);
    await direct.answer(started[0], RETRY);
  }
});

test('a success on a failing channel ends every backoff, and what is new goes before those retries', async () => {
  const direct = await openGate({ ...LONG_BACKOFF, NOTIFY_CHANNEL_CONCURRENCY: '1' });
  const ids = await acceptMany(direct, webhook('a'), 7);
  await failNext(direct, 5);
  expect(await startsAfter(direct, 60_000)).toEqual([ids[5]]);
  await direct.answer(ids[5], DELIVERED);
  const order: string[] = [];
  for (let id; ([id] = await direct.run()).length > 0; await direct.answer(id, DELIVERED)) order.push(id);
  expect(order).toEqual([ids[6], ...ids.slice(0, 5)]);
  expect(await direct.notifier.channels.get('a')).toMatchObject({ status: 'active', reason: null });
});

test('a long backoff is ended in bounded steps, and what fails meanwhile keeps its own', async () => {
  const direct = await openGate(LONG_BACKOFF);
  const [backoff, line] = ['backoff', 'line'].map((kind) => `{cronengine}:gate:${kind}:a`);
  await direct.accept(webhook('a'));
  await failNext(direct, 1);
  const [, rank] = await direct.client.zrange(backoff, '0', '0', 'WITHSCORES');
  await direct.client.zadd(backoff, ...Array.from({ length: 2000 }, (_, n) => [rank, `waiting-${n}`]).flat());
  await direct.put(webhook('a', 'mended'));

  expect(await direct.gate.catchUp()).toBe(true);
  expect(await direct.client.zcard(line)).toBeLessThan(600);
  const [retried] = await direct.run();
  await direct.answer(retried, RETRY);
  while (await direct.gate.catchUp());
  expect([await direct.client.zcard(line), await direct.client.zrange(backoff, '0', '-1')]).toEqual([
    2000,
    [retried],
  ]);
});

test('failed every-run events count as backlog, but one goes through every ten minutes and its success ends that', async () => {
  const direct = await openGate({ NOTIFY_CHANNEL_BACKLOG: '3' });
  for (const id of await acceptMany(direct, webhook('a'), 3))
    await direct.run().then(() => direct.answer(id, REFUSED));
  direct.pass(600_000 - MARGIN_MS);
  expect(await direct.accept('a')).toBeNull();
  direct.pass(2 * MARGIN_MS);
  const events = [1, 2].map(() => ({ event: sampleEvent({ type: 'job.run.failed' }), channels: ['a'] }));
  const [probe, refused] = (await direct.notifier.enqueue(events)).map(({ delivery_id }) => delivery_id!);
  expect([await direct.run(), refused]).toEqual([[probe], null]);
  await direct.answer(probe, DELIVERED);
  expect(await direct.accept('a')).not.toBeNull();
});

test('a channel has its full concurrency for a minute after a success', async () => {
  const direct = await openGate();
  await direct.accept(webhook('a'));
  await direct.answer((await direct.run())[0], DELIVERED);
  direct.pass(60_000 - MARGIN_MS);
  await acceptMany(direct, 'a', 2);
  expect(await direct.run()).toHaveLength(2);
  for (const id of [...direct.inFlight.keys()]) await direct.answer(id, DELIVERED);
  direct.pass(60_000 + MARGIN_MS);
  await acceptMany(direct, 'a', 2);
  expect(await direct.run()).toHaveLength(1);
});

test("a chat's pace counts from the end of a request, across channels, and incidents go first", async () => {
  const direct = await openGate();
  const [first, second] = [await direct.accept(slack('a')), await direct.accept(slack('b'))];
  expect(await direct.run()).toEqual([first]);
  const incident = await direct.accept(slack('c'), 'job.failed');
  direct.pass(3000);
  expect(await direct.run()).toEqual([]);
  await direct.answer(first, DELIVERED);
  expect(await startsAfter(direct, 1000)).toEqual([incident]);
  await direct.answer(incident, DELIVERED);
  expect(await startsAfter(direct, 1000)).toEqual([second]);
});

test.each([
  ['its destination', webhook('a'), webhook('twin', 'a'), {}],
  ['its provider', slack('a'), slack('other', 'b'), { pausesProvider: true }],
])('a Retry-After pauses %s, and nothing else', async (_name, limited, held, more) => {
  const direct = await openGate({ NOTIFY_MAX_ATTEMPTS: '1' });
  await direct.accept(limited);
  await direct.answer((await direct.run())[0], { ...RETRY, pauseMs: 90_000, ...more });
  const [waiting, elsewhere] = [await direct.accept(held), await direct.accept(webhook('elsewhere'))];
  expect(await direct.run()).toEqual([elsewhere]);
  expect(await startsAfter(direct, 90_000)).toEqual([waiting]);
});

test('a Retry-After holds although the keys were rotated during its attempt', async () => {
  const direct = await openGate({ NOTIFY_MAX_ATTEMPTS: '1' });
  const [, waiting] = await acceptMany(direct, webhook('a'), 2);
  const [limited] = await direct.run();
  await rotateKeys(
    direct.context.store,
    new Keyring([generateKey(), ...direct.context.settings.encryptionKeys]),
  );
  await direct.answer(limited, { ...RETRY, pauseMs: 90_000 });
  expect(await startsAfter(direct, 90_000)).toEqual([waiting]);
});

test('of a long order, only the next is woken when the first ends', async () => {
  const direct = await openGate();
  const ids: string[] = [];
  while (ids.length < 10) ids.push(await direct.accept(webhook('a'), 'job.failed'));
  await direct.answer((await direct.run())[0], DELIVERED);
  await direct.upkeep();
  expect([(await direct.step())?.id, await direct.step()]).toEqual([ids[1], undefined]);
});

test("an error in one call of a batch is that call's alone, and trouble with Redis is no fault", async () => {
  const direct = await openGate();
  const [broken, well] = [await direct.accept(slack('broken')), await direct.accept(webhook('well'))];
  await direct.run();
  await direct.client.set('{cronengine}:channels:gone', 'damaged');
  expect(
    await Promise.allSettled([direct.answer(broken, GONE), direct.answer(well, DELIVERED)]),
  ).toMatchObject([{ reason: { name: 'RecurringError' } }, { value: true }]);

  await direct.accept('well');
  const job = await direct.take();
  await direct.client.config('SET', 'maxmemory', 1);
  const refusal = await direct.gate.enter(job.id!, job.data, job.token!).catch((error) => error);
  await direct.client.config('SET', 'maxmemory', 0);
  expect(refusal).toMatchObject({ name: 'Error', message: expect.stringContaining('OOM') });
});

test('a gone channel is left alone for five minutes, and then heals with the next delivery', async () => {
  const direct = await openGate();
  await direct.accept(slack('a'));
  await direct.answer((await direct.run())[0], GONE);
  direct.pass(300_000 - MARGIN_MS);
  const refused = await direct.accept('a');
  expect(await direct.run()).toEqual([]);
  expect((await direct.notifier.deliveries.get(refused)).reason?.code).toBe('channel_gone');
  direct.pass(2 * MARGIN_MS);
  const healing = await direct.accept('a');
  expect(await direct.run()).toEqual([healing]);
  await direct.answer(healing, DELIVERED);
  expect(await direct.notifier.channels.get('a')).toMatchObject({ status: 'active', reason: null });
});

test("a killed worker's lease runs out five seconds after its attempt's deadline", async () => {
  const direct = await openGate();
  const [killed, waiting] = await acceptMany(direct, webhook('a'), 2);
  await direct.run();
  direct.kill(killed);
  expect(await startsAfter(direct, 15_000)).toEqual([]);
  direct.pass(2000);
  await direct.upkeep();
  expect(await direct.run()).toEqual([waiting]);
});

test('the sweep nudges the workers for a delivery that was woken by one which then stopped', async () => {
  const direct = await openGate();
  const [ending] = await acceptMany(direct, webhook('a'), 2);
  await direct.run();
  const marker = '{cronengine}:deliveries:marker';
  await direct.client.del(marker);
  await direct.answer(ending, DELIVERED);
  expect(await direct.client.exists(marker)).toBe(0);
  direct.pass(2000);
  await direct.gate.sweep();
  expect(await direct.client.exists(marker)).toBe(1);
});

test('a place in the order whose job never came is kept for ten seconds', async () => {
  const direct = await openGate();
  const time = Date.now() * 1000;
  await direct.client.zadd('{cronengine}:order:7:a', time, idAt(time));
  const id = await direct.accept(webhook('a'), 'job.failed');
  expect(await startsAfter(direct, 9800)).toEqual([]);
  direct.pass(400);
  expect(await direct.run()).toEqual([id]);
});

test('a delivery behind one that was removed by hand does not sleep on', async () => {
  const direct = await openGate(LONG_BACKOFF);
  const [older, newer] = [
    await direct.accept(webhook('a'), 'job.failed'),
    await direct.accept('a', 'job.recovered'),
  ];
  await failNext(direct, 2);
  await direct.context.queues.deliveries.remove(older);
  direct.pass(11_000);
  await direct.upkeep();
  expect(await direct.run()).toEqual([newer]);
});

test('a delivery that is held back for 72 hours fails as expired, and a replay has them again', async () => {
  const direct = await openGate({ NOTIFY_MAX_ATTEMPTS: '1', NOTIFY_RETRY_AFTER_MAX_MS: '2000000000' });
  await direct.accept(webhook('a'));
  await direct.answer((await direct.run())[0], { ...RETRY, pauseMs: 2_000_000_000 });
  const id = await direct.accept('a');
  const read = () => direct.notifier.deliveries.get(id);
  for (let round = 0; round < 2; round++) {
    direct.pass(72 * 3_600_000 - MARGIN_MS);
    await direct.run();
    expect((await read()).state).toBe('pending');
    direct.pass(2 * MARGIN_MS);
    await direct.run();
    expect(await read()).toMatchObject({ state: 'failed', reason: { code: 'expired' }, attempts: [] });
    await direct.notifier.deliveries.replay(id);
  }
});

test('very many failed ones are marked as superseded in bounded steps, and count as such meanwhile', async () => {
  const direct = await openGate();
  const { deliveries } = direct.notifier;
  for (let count = 0; count < 400; count++) await direct.accept('a', 'job.failed');
  await direct.run();
  await direct.accept(webhook('a'), 'job.recovered');
  await direct.answer((await direct.run())[0], DELIVERED);
  const marked = async () =>
    (await deliveries.list({ limit: 500 })).items.filter(({ superseded }) => superseded).length;
  expect(await marked()).toBeLessThan(400);
  expect(await deliveries.replayMany()).toMatchObject({ replayed: 0, superseded: 400 });
  await direct.upkeep();
  expect(await marked()).toBe(400);
});
