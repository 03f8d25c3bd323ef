import { expect, test } from '@jest/globals';
import { parseDefinition } from '../../src/store/channels/definition.js';
import { generateKey, Keyring } from '../../src/store/channels/keyring.js';
import { rotateKeys } from '../../src/store/channels/rotation.js';
import { putChannels } from '../../src/store/channels/writes.js';
import { sampleEvent } from '../support/events.js';
import { damageGoneList } from '../support/stored.js';
import {
  DELIVERED,
  discord,
  GONE,
  REFUSED,
  RETRY,
  slack,
  useDispatcher,
  webhook,
  type DirectDispatcher,
} from './direct.js';
import { acceptMany, acceptTest, answerAll, answerNext, MARGIN_MS, startsAfter, stateOf } from './steps.js';
import { LONG_BACKOFF } from './support.js';

const openDispatcher = useDispatcher();

async function failNext(direct: DirectDispatcher, count: number) {
  for (let done = 0; done < count; done++) await answerNext(direct, RETRY);
}

test('after five failures in a row a channel is failing, and its attempts are spaced by up to a minute', async () => {
  const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1', NOTIFY_BACKOFF_BASE_MS: '10000' });
  await acceptMany(direct, webhook('a'), 12);
  await failNext(direct, 4);
  expect(await direct.notifier.channels.get('a')).toMatchObject({ status: 'active', reason: null });
  await failNext(direct, 1);
  expect(await direct.notifier.channels.get('a')).toMatchObject({
    status: 'failing',
    reason: { code: 'http_status' },
  });
  for (const leastMs of [1000, 1000, 1000, 1000, 30_000, 30_000]) {
    direct.pass(leastMs);
    expect(await direct.run()).toEqual([]);
    direct.pass(60_000 - leastMs + MARGIN_MS);
    await failNext(direct, 1);
  }
});

test('a success on a failing channel ends every backoff', async () => {
  const direct = await openDispatcher(LONG_BACKOFF);
  const ids = await acceptMany(direct, webhook('a'), 7);
  await failNext(direct, 5);
  direct.pass(60_000 + MARGIN_MS);
  expect((await answerAll(direct)).sort()).toEqual(ids);
  expect(await direct.notifier.channels.get('a')).toMatchObject({ status: 'active', reason: null });
});

test("one message that a receiver cannot take is not retried early by the others' successes", async () => {
  const direct = await openDispatcher(LONG_BACKOFF);
  const ids = await acceptMany(direct, webhook('a'), 10);
  expect(await answerAll(direct, (id) => (id === ids[0] ? RETRY : DELIVERED))).toEqual(ids);
  expect(await startsAfter(direct, 3_600_000)).toEqual([ids[0]]);
});

test('a changed definition ends the backoff of very many, and what fails after that keeps its own', async () => {
  const direct = await openDispatcher({ ...LONG_BACKOFF, NOTIFY_CHANNEL_CONCURRENCY: '1000' });
  const [, ...ids] = await acceptMany(direct, webhook('a'), 601);
  await answerNext(direct);
  expect(await answerAll(direct, () => RETRY)).toHaveLength(ids.length);
  await direct.put(webhook('a', 'mended'));
  const retried = await answerNext(direct, RETRY);
  expect((await answerAll(direct)).sort()).toEqual(ids.filter((id) => id !== retried));
});

test('failed every-run events count as backlog, but one goes through every ten minutes and its success ends that', async () => {
  const direct = await openDispatcher({ NOTIFY_CHANNEL_BACKLOG: '3' });
  await acceptMany(direct, webhook('a'), 3);
  await answerAll(direct, () => REFUSED);
  direct.pass(600_000 - MARGIN_MS);
  expect(await direct.accept('a')).toBeNull();
  direct.pass(2 * MARGIN_MS);
  const [probe, refused] = await acceptMany(direct, 'a', 2);
  expect([await direct.run(), refused]).toEqual([[probe], null]);
  await direct.answer(probe, DELIVERED);
  expect(await direct.accept('a')).not.toBeNull();
});

test('a channel has its full concurrency for a minute after a success', async () => {
  const direct = await openDispatcher({ NOTIFY_CHANNEL_CONCURRENCY: '40' });
  await direct.accept(webhook('a'));
  await answerNext(direct);
  direct.pass(59_000);
  await acceptMany(direct, 'a', 45);
  const started = await direct.run();
  expect(started).toHaveLength(40);
  for (const id of started) await direct.answer(id, DELIVERED);
  await answerAll(direct);
  direct.pass(60_000 + MARGIN_MS);
  await acceptMany(direct, 'a', 2);
  expect(await direct.run()).toHaveLength(1);
});

test("a chat's pace counts from the end of a request, across channels", async () => {
  const direct = await openDispatcher();
  const [first, second] = [await direct.accept(slack('a')), await direct.accept(slack('b'))];
  expect(await direct.run()).toEqual([first]);
  direct.pass(3000);
  expect(await direct.run()).toEqual([]);
  await direct.answer(first, DELIVERED);
  expect(await startsAfter(direct, 1000)).toEqual([second]);
});

test('a channel that gives up its turn at a destination hands it to the next', async () => {
  const direct = await openDispatcher();
  await direct.accept(slack('a'));
  await answerNext(direct);
  await direct.accept(slack('b'));
  const next = await direct.accept(slack('c'));
  await direct.run();
  await direct.notifier.channels.disable('b');
  expect(await startsAfter(direct, 1000)).toEqual([next]);
});

test.each([
  ['its destination', webhook('a'), webhook('twin', 'a'), {}],
  ['its provider', discord('1'), discord('2'), { pausesProvider: true }],
])('a Retry-After pauses %s, and nothing else', async (_name, limited, held, more) => {
  const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1' });
  await direct.accept(limited);
  await answerNext(direct, { ...RETRY, pauseMs: 90_000, ...more });
  const [waiting, elsewhere] = [await direct.accept(held), await direct.accept(webhook('elsewhere'))];
  expect(await direct.run()).toEqual([elsewhere]);
  expect(await startsAfter(direct, 90_000)).toEqual([waiting]);
});

test('a Retry-After holds although the keys are rotated, during its attempt or after, and also for a new twin', async () => {
  const keys = [generateKey(), generateKey()];
  const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1', NOTIFY_ENCRYPTION_KEYS: keys.join() });
  const [{ store, policy }, rotated] = [direct.context, new Keyring(keys.toReversed())];
  const [[before], [during]] = [
    await acceptMany(direct, webhook('a'), 1),
    await acceptMany(direct, webhook('b'), 1),
  ];
  await direct.run();
  await direct.answer(before, { ...RETRY, pauseMs: 90_000 });
  await rotateKeys(store, rotated);
  await direct.answer(during, { ...RETRY, pauseMs: 90_000 });
  await putChannels(store, rotated, [parseDefinition(webhook('twin', 'a'), policy)]);
  const waiting = [await direct.accept('a'), await direct.accept('b'), await direct.accept('twin')];
  expect((await startsAfter(direct, 90_000)).sort()).toEqual(waiting);
});

test('a late answer from an old URL does not mark the new one, which is tried at once', async () => {
  const direct = await openDispatcher(LONG_BACKOFF);
  const [retried, gone] = [await direct.accept(webhook('a')), await direct.accept(slack('b'))];
  await direct.run();
  for (const channel of [webhook('a', 'mended'), slack('b', 'b')]) await direct.put(channel);
  await direct.answer(retried, RETRY);
  await direct.answer(gone, GONE);
  expect(await direct.run()).toContain(retried);
  expect((await direct.notifier.channels.get('b')).status).toBe('active');
});

test('an attempt that cannot be recorded keeps no other from being recorded', async () => {
  const direct = await openDispatcher();
  const [broken, well] = [await direct.accept(slack('broken')), await direct.accept(webhook('well'))];
  await direct.run();
  await damageGoneList(direct.client);
  await Promise.allSettled([direct.answer(broken, GONE), direct.answer(well, DELIVERED)]);
  expect(await stateOf(direct, well)).toBe('delivered');
});

test('a gone channel is left alone for five minutes, and then heals with the next delivery', async () => {
  const direct = await openDispatcher();
  await direct.accept(slack('a'));
  await answerNext(direct, GONE);
  direct.pass(300_000 - MARGIN_MS);
  const refused = await direct.accept('a');
  expect(await direct.run()).toEqual([]);
  expect((await direct.notifier.deliveries.get(refused)).reason).toEqual({
    code: 'channel_gone',
    message: expect.stringContaining('The channel is archived.'),
  });
  direct.pass(2 * MARGIN_MS);
  const healing = await direct.accept('a');
  expect(await direct.run()).toEqual([healing]);
  await direct.answer(healing, DELIVERED);
  expect(await direct.notifier.channels.get('a')).toMatchObject({ status: 'active', reason: null });
});

test.each<[string, (direct: DirectDispatcher) => Promise<unknown>]>([
  ['a passing test', (direct) => acceptTest(direct, 'a').then(() => answerNext(direct))],
  ['a changed definition', (direct) => direct.put(slack('a', 'b'))],
])('a gone channel heals at once with %s', async (_name, heal) => {
  const direct = await openDispatcher();
  await direct.accept(slack('a'));
  await answerNext(direct, GONE);
  direct.pass(1100);
  await heal(direct);
  direct.pass(1100);
  expect([await direct.accept('a')]).toEqual(await direct.run());
});

test('a delivery that is held back for 72 hours fails as expired, and a replay has them again', async () => {
  const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1', NOTIFY_RETRY_AFTER_MAX_MS: '2000000000' });
  await direct.accept(webhook('a'));
  await answerNext(direct, { ...RETRY, pauseMs: 2_000_000_000 });
  const id = await direct.accept('a');
  const read = () => direct.notifier.deliveries.get(id);
  for (let round = 0; round < 2; round++) {
    direct.pass(72 * 3_600_000 - 60_000);
    await direct.run();
    expect((await read()).state).toBe('pending');
    direct.pass(120_000);
    await direct.run();
    expect(await read()).toMatchObject({ state: 'failed', reason: { code: 'expired' }, attempts: [] });
    await direct.notifier.deliveries.replay(id);
  }
});

test('very many failed ones count as superseded at once, and are all marked so in the end', async () => {
  const direct = await openDispatcher();
  const { deliveries } = direct.notifier;
  await direct.notifier.enqueue(
    Array.from({ length: 400 }, () => ({ event: sampleEvent(), channels: ['a'] })),
  );
  await direct.run();
  await direct.accept(webhook('a'), 'job.recovered');
  await answerNext(direct);
  expect(await deliveries.replayMany()).toMatchObject({ replayed: 0, superseded: 400 });
  await direct.run();
  expect((await deliveries.list({ limit: 500 })).items.filter(({ superseded }) => superseded)).toHaveLength(
    400,
  );
});
