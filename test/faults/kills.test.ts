import { expect, test } from '@jest/globals';
import { arrivals, hold, send } from '../dispatch/support.js';
import { sampleEvent } from '../support/events.js';
import { startScriptCutter } from '../support/script-cutter.js';
import { leftovers, setStalls } from '../support/stored.js';
import { SHORT_LOCKS } from '../support/timings.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

test("a killed worker's attempt is made again by another, at no cost and in order, and leaves nothing behind", async () => {
  const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '1' });
  const held = hold(world, '/1');
  const [killed] = await send(world, world.webhook(1), 1, 'job.failed');
  const victim = await world.spawnWorker({}, { timings: SHORT_LOCKS });
  await waitFor('the attempt', () => held.length);
  const [unrelated] = await send(world, 1);
  const [ordered] = await send(world, 1, 1, 'job.recovered');
  await victim.kill();
  // As if many workers before this one had died of it too.
  await setStalls(world.redis.client, killed.delivery_id!, 1000);

  world.receiver.on('/1', () => 200);
  await world.startWorker();
  await world.drained(30_000);
  expect(arrivals(world).filter((id) => id !== unrelated.event_id)).toEqual([
    killed.event_id,
    ordered.event_id,
  ]);
  expect(arrivals(world)).toContain(unrelated.event_id);
  await waitFor('nothing to be left', async () => (await leftovers(world.redis.client)).length === 0);
});

test('a worker killed in the middle of an inbox job loses none of it, and queues none twice', async () => {
  const world = await createWorld();
  const { queues, deliveries } = world.notifier;
  const channels = [0, 1].map((id) => world.webhook(id, { secret: 's3cret' }));
  // Large, so that they are accepted in several steps.
  const events = Array.from({ length: 20 }, (_, id) =>
    sampleEvent({ job: { id }, padding: 'x'.repeat(10_000) }),
  );
  await queues.pause('deliveries');
  await world.inbox.add(
    'tick',
    events.map((event) => ({ event, channels })),
  );

  const cutter = await startScriptCutter(world.redis.port, 0, events.at(-1)!.id);
  world.onEnd(cutter.stop);
  const victim = await world.spawnWorker({ REDIS_URL: cutter.url }, { timings: SHORT_LOCKS });
  await waitFor('the last step', cutter.hasCut);
  await victim.kill();
  expect(await world.inbox.getActiveCount()).toBe(1);
  const { pending } = await world.notifier.overview();
  expect([pending > 0, pending < 40]).toEqual([true, true]);

  await queues.resume('deliveries');
  await world.startWorker();
  await world.drained();
  const arrived = world.receiver.requests.filter(({ headers }) => headers['x-cronengine-signature']);
  expect(new Set(arrived.map(({ path, headers }) => path + headers['x-cronengine-event-id'])).size).toBe(40);
  expect((await deliveries.list({ state: 'delivered', limit: 100 })).items).toHaveLength(40);
});

test('on SIGTERM a worker turns unready, finishes the attempt in flight, takes no other, and exits 0', async () => {
  const world = await createWorld({ NOTIFY_TIMEOUT_MS: '30000' });
  const held = hold(world, '/1');
  const worker = await world.spawnWorker();
  const [receipt] = await send(world, world.webhook(1));
  await waitFor('the attempt', () => held.length);
  expect((await fetch(`${worker.url}/readyz`)).status).toBe(200);

  worker.child.kill('SIGTERM');
  await waitFor('unready', async () => (await fetch(`${worker.url}/readyz`)).status === 503);
  expect((await fetch(`${worker.url}/healthz`)).status).toBe(200);
  await send(world, world.webhook(2));
  held.release();
  expect(await worker.exited).toBe(0);
  expect((await world.notifier.deliveries.get(receipt.delivery_id!)).state).toBe('delivered');
  expect(world.receiver.requests).toHaveLength(1);
  expect((await world.notifier.overview()).workers).toBe(0);
});
