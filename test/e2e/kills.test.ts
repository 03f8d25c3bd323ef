import { expect, test } from '@jest/globals';
import { arrivals, hold, jobKey, send, settled } from '../dispatch/support.js';
import { sampleEvent } from '../support/events.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

test("a killed worker's attempt is made again by another, at no cost, and leaves nothing in the gate", async () => {
  const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '1' });
  const held = hold(world, '/1');
  const victim = await world.spawnWorker();
  const [killed] = await send(world, world.webhook(1), 1, 'job.failed');
  await settled(world, 1, held);
  const [unrelated] = await send(world, 1);
  const [ordered] = await send(world, 1, 1, 'job.recovered');
  await settled(world, 1, held);
  await victim.kill();
  // As if many workers before this one had died of it too.
  await world.redis.client.hset(jobKey(killed), 'stc', 1000);

  world.receiver.on('/1', () => 200);
  await world.spawnWorker();
  await world.drained(30_000);
  expect(arrivals(world).filter((id) => id !== unrelated.event_id)).toEqual([
    killed.event_id,
    ordered.event_id,
  ]);
  expect(arrivals(world)).toContain(unrelated.event_id);
  expect(await world.redis.client.keys('*:gate:*')).toEqual([]);
});

test('a worker killed in the middle of an inbox job loses none of it', async () => {
  const world = await createWorld();
  const { client } = world.redis;
  const channels = [0, 1, 2, 3].map((id) => world.webhook(id, { secret: 's3cret' }));
  const messages = Array.from({ length: 1000 }, (_, id) => ({
    event: sampleEvent({ job: { id } }),
    channels,
  }));
  const victim = await world.spawnWorker();

  // Redis answers the pop as the first deliveries are queued and, being sent with it, the pause comes straight after.
  const watcher = client.duplicate();
  world.onEnd(() => watcher.disconnect());
  await world.context.queues.deliveries.pause();
  const paused = watcher
    .pipeline()
    .blpop('{cronengine}:deliveries:wait', 0)
    .client('PAUSE', 30_000, 'WRITE')
    .exec();
  await waitFor('the watcher', async () => String(await client.client('LIST')).includes('cmd=blpop'));
  await world.inbox.add('tick', messages);
  const [[, [key, id]]] = await paused;
  await victim.kill();
  await client.client('UNPAUSE');
  await client.rpush(key, id);
  await world.context.queues.deliveries.resume();
  expect(await world.inbox.getActiveCount()).toBe(1);
  const accepted = await client.zunion(2, '{cronengine}:history:pending', '{cronengine}:history:delivered');
  expect(accepted.length).toBeLessThan(4000);

  await world.spawnWorker();
  await world.drained(70_000);
  const arrived = world.receiver.requests.filter(({ headers }) => headers['x-cronengine-signature']);
  expect(new Set(arrived.map(({ path, headers }) => path + headers['x-cronengine-event-id'])).size).toBe(
    4000,
  );
  expect(await client.zcard('{cronengine}:history:delivered')).toBe(4000);
}, 100_000);

test('on SIGTERM a worker turns unready, finishes the attempt in flight, takes no other, and exits 0', async () => {
  const world = await createWorld({ NOTIFY_TIMEOUT_MS: '30000' });
  const held = hold(world, '/1');
  const worker = await world.spawnWorker();
  const [receipt] = await send(world, world.webhook(1));
  await settled(world, 1, held);
  expect((await fetch(`${worker.url}/readyz`)).status).toBe(200);

  worker.child.kill('SIGTERM');
  await waitFor('unready', async () => (await fetch(`${worker.url}/readyz`)).status === 503);
  expect((await fetch(`${worker.url}/healthz`)).status).toBe(200);
  await send(world, world.webhook(2));
  held.release();
  expect(await worker.exited).toBe(0);
  expect((await world.notifier.deliveries.get(receipt.delivery_id!)).state).toBe('delivered');
  expect(world.receiver.requests).toHaveLength(1);
  expect(await world.redis.client.zcard('{cronengine}:fleet:workers')).toBe(0);
});
