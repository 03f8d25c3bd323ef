import { expect, test } from '@jest/globals';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';
import { arrivals, hold, LONG_BACKOFF, send, settled } from './support.js';

const createWorld = useWorld();

test('a recovery waits for its failure and hurries it for free, while other events go past', async () => {
  const world = await createWorld({ ...LONG_BACKOFF, NOTIFY_MAX_ATTEMPTS: '2' });
  await world.startWorker();
  let isDown = true;
  world.receiver.on('/1', ({ body }) => (isDown && /"job.failed".*"id":7,/.test(body) ? 503 : 200));
  const [failed] = await send(world, world.webhook(1), 1, 'job.failed');
  await settled(world, 0);
  const [recovered] = await send(world, 1, 1, 'job.recovered');
  await waitFor('the early attempt', () => world.receiver.requests.length === 2);
  const others = [
    ...(await send(world, 1, 1, 'job.failed', 8)),
    ...(await send(world, 1, 1, 'job.run.succeeded')),
  ];
  for (const receipt of others) await world.finished(receipt);
  await settled(world, 0);
  expect(await world.notifier.deliveries.get(failed.delivery_id!)).toMatchObject({
    state: 'pending',
    attempts: [{}, {}],
  });
  expect(await world.notifier.deliveries.get(recovered.delivery_id!)).toMatchObject({
    state: 'pending',
    attempts: [],
  });

  isDown = false;
  const [again] = await send(world, 1, 1, 'job.failed');
  await world.drained();
  expect(arrivals(world).slice(2)).toEqual([failed, recovered, again].map(({ event_id }) => event_id));
});

test('a newer event that comes during an attempt hurries the next one', async () => {
  const world = await createWorld(LONG_BACKOFF);
  await world.startWorker();
  const held = hold(world, '/1');
  const [failed] = await send(world, world.webhook(1), 1, 'job.failed');
  await settled(world, 1, held);
  const [recovered] = await send(world, 1, 1, 'job.recovered');
  await settled(world, 1, held);
  world.receiver.on('/1', () => 200);
  held.release(503);
  await world.drained();
  expect(arrivals(world)).toEqual([failed.event_id, recovered.event_id]);
});

test('the newer one goes once the older has failed for good', async () => {
  const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '3' });
  world.receiver.on('/1', ({ body }) => (body.includes('job.failed') ? 503 : 200));
  await send(world, world.webhook(1), 1, 'job.failed');
  await send(world, 1, 1, 'job.recovered');
  await world.startWorker();
  await world.drained();
  expect(world.receiver.requests.map(({ status }) => status).join()).toMatch(/^(503,){3,4}200$/);
});

test('order holds through random failures on two workers', async () => {
  const world = await createWorld({ NOTIFY_BACKOFF_BASE_MS: '10', NOTIFY_BACKOFF_MAX_MS: '30' });
  await Promise.all([world.startWorker(), world.startWorker()]);
  let seed = 1;
  world.receiver.on('/1', () => ((seed = (seed * 48_271) % 2_147_483_647) % 3 === 0 ? 500 : 200));
  const sent: (string | null)[][] = [[], [], [], []];
  for (let step = 0; step < 120; step++) {
    const [receipt] = await send(
      world,
      world.webhook(1),
      1,
      step % 8 < 4 ? 'job.failed' : 'job.recovered',
      step % 4,
    );
    sent[step % 4].push(receipt.event_id);
  }
  await world.drained(50_000);
  expect(arrivals(world, 500).length).toBeGreaterThan(20);
  for (const ids of sent) expect(arrivals(world).filter((id) => ids.includes(id))).toEqual(ids);
});
