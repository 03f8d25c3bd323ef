import { expect, test } from '@jest/globals';
import { useDispatcher, webhook } from '../dispatch/direct.js';
import { answerAll } from '../dispatch/steps.js';
import { report } from '../store/incidents/support.js';
import { sampleEvent } from '../support/events.js';
import { deduplicationSets } from '../support/stored.js';
import { useWorld } from '../support/world.js';

const [openDispatcher, createWorld] = [useDispatcher(), useWorld()];

test('one delivery for each event and channel, however often and however it is sent', async () => {
  const world = await createWorld();
  const event = sampleEvent();
  const message = { event, channels: [world.webhook(1), '1', world.webhook(2)] };
  const receipts = (
    await Promise.all([1, 2, 3].map(() => world.connect().notifier.enqueue([message, message])))
  ).flat();
  await world.inbox.add('any name', message);
  await world.startWorker();
  await world.drained();

  expect(receipts).toHaveLength(18);
  const queued = receipts.filter(({ status }) => status === 'queued');
  expect(queued.sort((left, right) => Number(left.channel_id) - Number(right.channel_id))).toEqual(
    ['1', '2'].map((channel_id) => ({
      event_id: event.id,
      channel_id,
      delivery_id: expect.any(String),
      status: 'queued',
    })),
  );
  expect(new Set(receipts.map(({ delivery_id }) => delivery_id)).size).toBe(2);
  expect(world.receiver.requests.map(({ path }) => path).sort()).toEqual(['/1', '/2']);
});

test('a repeat is a duplicate for 24 hours, even when the history is gone, and new after that', async () => {
  const direct = await openDispatcher({ NOTIFY_KEEP_DELIVERED_COUNT: '0' });
  const { enqueue, deliveries } = direct.notifier;
  const message = { event: sampleEvent(), channels: [webhook('a')] };
  const [first] = await enqueue(message);
  await answerAll(direct);
  direct.pass(24 * 3_600_000 - 60_000);
  await direct.run();
  expect((await deliveries.list()).items).toEqual([]);
  expect(await enqueue(message)).toEqual([{ ...first, status: 'duplicate' }]);
  direct.pass(60_000);
  const [again] = await enqueue(message);
  expect([again.status, await answerAll(direct)]).toEqual(['queued', [again.delivery_id]]);
});

test('what finds repeats is kept for a day after each event, and dropped as later ones come', async () => {
  const { notifier, client, pass } = await openDispatcher();
  const DAY_MS = 24 * 3_600_000;
  for (const gap of [0, 120_000, 2 * DAY_MS]) {
    pass(gap);
    await notifier.enqueue(Array.from({ length: 300 }, () => ({ event: sampleEvent(), channels: ['a'] })));
    const wrong = (await deduplicationSets(client)).filter(
      ({ oldest, newest, endsAt }) => newest - oldest > DAY_MS || endsAt < newest + DAY_MS - 1000,
    );
    expect(wrong).toEqual([]);
  }
});

test('a long call keeps its order, is safe from its caller, and has its last definition serve its first message', async () => {
  const { notifier } = await openDispatcher();
  await notifier.channels.put(webhook('a'));
  const many = (channel: string) =>
    Array.from({ length: 200 }, () => ({ event: sampleEvent(), channels: [channel] }));
  const messages = [...many('a'), { event: 7 }];
  const ids = messages.map(({ event }) => event.id ?? null);
  const sent = notifier.enqueue(messages);
  for (const message of messages.splice(0)) message.event = null;
  const receipts = await sent;
  expect(receipts.map(({ event_id }) => event_id)).toEqual(ids);
  const deliveryIds = receipts.slice(0, -1).map(({ delivery_id }) => delivery_id);
  expect([deliveryIds, receipts.at(-1).index]).toEqual([deliveryIds.toSorted(), 200]);

  for (const last of [
    { action: 'put_channel', channel: webhook('b') },
    { event: sampleEvent(), channels: [webhook('c')] },
    report(1, true, [{ channel: webhook('d') }]),
  ]) {
    const { id } = last.channel ?? last.channels?.[0] ?? last.notify[0].channel;
    expect((await notifier.enqueue([...many(id), last]))[0].status).toBe('queued');
  }
});

test('a bad channel leaves one failed delivery, stops no other, and can be mended and sent again', async () => {
  const world = await createWorld();
  await world.startWorker();
  await world.notifier.channels.put(world.webhook('off'));
  await world.notifier.channels.disable('off');
  const event = sampleEvent();
  const channels = [
    'missing',
    world.webhook('typo', { secert: 'x' }),
    world.webhook('plain', { url: 'http://example.com' }),
    'off',
    null,
    world.webhook('good'),
  ];
  const receipts = await world.notifier.enqueue({ event, channels });
  const codes = [
    'unknown_channel',
    'invalid_channel',
    'blocked_destination',
    'channel_disabled',
    'invalid_channel',
  ];
  expect(receipts.map(({ status, reason }) => [status, reason?.code])).toEqual([
    ...codes.map((code) => ['rejected', code]),
    ['queued', undefined],
  ]);
  for (const receipt of receipts.slice(0, -1)) {
    expect(await world.finished(receipt)).toMatchObject({
      state: 'failed',
      reason: receipt.reason,
      channel_id: receipt.channel_id,
      attempts: [],
    });
  }
  expect((await world.notifier.enqueue({ event, channels })).slice(0, -1)).toEqual(receipts.slice(0, -1));

  await world.notifier.enqueue({ event, channels: [world.webhook('typo', { secret: 'x' })] });
  await world.drained();
  expect(world.receiver.requests.map(({ path }) => path).sort()).toEqual(['/good', '/typo']);
});

test('a malformed message throws alone, and in an array gets a receipt with its index', async () => {
  const world = await createWorld();
  const good = () => ({ event: sampleEvent(), channels: [world.webhook(1)] });
  await expect(world.notifier.enqueue({ channels: [1] })).rejects.toMatchObject({
    code: 'invalid_message',
    message: expect.stringContaining('event: is missing'),
  });
  expect(await world.notifier.enqueue([good(), { channels: [1] }, good()])).toMatchObject([
    { status: 'queued' },
    { status: 'rejected', index: 1, delivery_id: null, reason: { code: 'invalid_message' } },
    { status: 'queued' },
  ]);
  expect(await world.notifier.enqueue([])).toEqual([]);
});

test('a large call keeps its order', async () => {
  const world = await createWorld();
  await world.notifier.channels.put(world.webhook(1));
  const messages = Array.from({ length: 1000 }, () => ({ event: sampleEvent(), channels: [1] }));
  const receipts = await world.notifier.enqueue(messages);
  expect(receipts.map(({ event_id }) => event_id)).toEqual(messages.map(({ event }) => event.id));
  const ids = receipts.map(({ delivery_id }) => delivery_id);
  expect([...new Set(ids)].sort()).toEqual(ids);
});
