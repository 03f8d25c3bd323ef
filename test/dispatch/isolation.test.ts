import { expect, test } from '@jest/globals';
import { useWorld } from '../support/world.js';
import { hold, jobKey, LONG_BACKOFF, send, settled } from './support.js';

const createWorld = useWorld();
const PATIENT = { NOTIFY_TIMEOUT_MS: '50000' };

test('a channel has one attempt in flight until it succeeds, then its limit, across two workers', async () => {
  const world = await createWorld({ ...PATIENT, NOTIFY_CHANNEL_CONCURRENCY: '3' });
  await Promise.all([world.startWorker(), world.startWorker()]);
  const held = hold(world, '/1');
  await send(world, world.webhook(1), 7);
  for (const inFlight of [1, 3, 3]) {
    await settled(world, inFlight, held);
    held.release();
  }
  await world.drained();
  expect(world.receiver.requests).toHaveLength(7);
});

test("a hung channel's backlog holds no slot and spends no attempt, and a healthy channel goes past it", async () => {
  const world = await createWorld({ ...PATIENT, NOTIFY_CONCURRENCY: '2', NOTIFY_MAX_ATTEMPTS: '1' });
  await world.startWorker();
  const held = hold(world, '/hung');
  const receipts = await send(world, world.webhook('hung'), 200);
  expect((await world.finished((await send(world, world.webhook('well')))[0])).state).toBe('delivered');
  await settled(world, 1, held);
  // Each has been looked at once, however long it has waited.
  expect(await world.redis.client.hget(jobKey(receipts[199]), 'ats')).toBe('1');

  world.receiver.on('/hung', () => 200);
  held.release();
  await world.drained();
  expect((await world.notifier.deliveries.list({ state: 'delivered', limit: 500 })).items).toHaveLength(201);
});

test("channels whose last attempt failed share half of the fleet's slots, in turn", async () => {
  const world = await createWorld({ ...PATIENT, NOTIFY_CONCURRENCY: '3', NOTIFY_MAX_ATTEMPTS: '1' });
  await Promise.all([world.startWorker(), world.startWorker()]);
  expect(await world.redis.client.get('{cronengine}:fleet:slots')).toBe('6');
  const ids = [...Array(9).keys()];
  for (const id of ids) world.receiver.on(`/${id}`, () => 500);
  for (const id of ids) await send(world, world.webhook(id));
  await world.drained();
  world.receiver.requests.length = 0;

  const held = hold(world, ...ids.map((id) => `/${id}`));
  for (const id of ids) await send(world, id, 2);
  await settled(world, 3, held);
  expect((await world.finished((await send(world, world.webhook('well')))[0])).state).toBe('delivered');
  for (let round = 0; round < 6; round++) {
    await settled(world, 3, held);
    held.release(500);
  }
  await world.drained();
  const paths = world.receiver.requests.map(({ path }) => path).filter((path) => path !== '/well');
  expect(new Set(paths.slice(0, 9)).size).toBe(9);
});

test("one message that a receiver cannot take is not retried early by the others' successes", async () => {
  const world = await createWorld(LONG_BACKOFF);
  await world.startWorker();
  world.receiver.on('/1', () => (world.receiver.requests.length === 1 ? 500 : 200));
  await send(world, world.webhook(1), 10);
  await settled(world, 0);
  expect(world.receiver.requests).toHaveLength(10);
});

test('a 410 ends its own delivery and leaves the channel on', async () => {
  const world = await createWorld();
  await world.startWorker();
  world.receiver.on('/1', () => (world.receiver.requests.length <= 6 ? 410 : 200));
  const receipts = await send(world, world.webhook(1), 7);
  await world.drained();
  const deliveries = await Promise.all(receipts.map((receipt) => world.finished(receipt)));
  expect(deliveries.map(({ state }) => state).sort()).toEqual(['delivered', ...Array(6).fill('failed')]);
});

test('a lost wake-up heals, and so does a parked job that was removed by hand', async () => {
  const world = await createWorld(PATIENT);
  await world.startWorker();
  await world.notifier.channels.put(world.webhook(1));
  // A lease that nobody will give back, as after a kill.
  await world.redis.client.zadd('{cronengine}:gate:leases:1', Date.now() + 3_600_000, 'lost');
  const [removed, waiting] = await send(world, 1, 2);
  await settled(world, 0);
  expect(world.receiver.requests).toEqual([]);
  await world.context.queues.deliveries.remove(removed.delivery_id!);
  await world.redis.client.del('{cronengine}:gate:leases:1');
  expect((await world.finished(waiting)).state).toBe('delivered');
});

test('an idle, healthy channel leaves no keys in the gate', async () => {
  const world = await createWorld();
  await world.startWorker();
  world.receiver.on('/1', () =>
    [1, 2, 3, 4, 5, 6, 20].includes(world.receiver.requests.length) ? 500 : 200,
  );
  await Promise.all([send(world, world.webhook(1), 30), send(world, world.webhook(1), 5, 'job.failed')]);
  await world.drained();
  const kinds = (await world.redis.client.keys('*')).map((key) => key.split(':')[1]);
  expect([...new Set(kinds)].sort()).toEqual([
    'channel',
    'channels',
    'deliveries',
    'fleet',
    'history',
    'host',
    'inbox',
    'notices',
    'seen',
  ]);
});
