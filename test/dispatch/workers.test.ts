// What only running workers show. The rules themselves are tested beside this file, with a clock that the test moves.
import { expect, test } from '@jest/globals';
import { startDiscord, startSlack, startTelegram } from '../support/stand-ins/index.js';
import { leftovers } from '../support/stored.js';
import { waitFor } from '../support/wait.js';
import { useWorld, type World } from '../support/world.js';
import { arrivals, hold, LONG_BACKOFF, send, settled } from './support.js';

const createWorld = useWorld();
const PATIENT = { NOTIFY_TIMEOUT_MS: '50000' };

async function startTwo(world: World, standIn?: { host: string; port: number; stop(): unknown }) {
  if (standIn) world.onEnd(standIn.stop);
  const options = { ports: standIn ? { [standIn.host]: standIn.port } : {} };
  await Promise.all([world.startWorker({}, options), world.startWorker({}, options)]);
}

test('a channel has one attempt in flight until it succeeds, then its limit, across two workers', async () => {
  const world = await createWorld({ ...PATIENT, NOTIFY_CHANNEL_CONCURRENCY: '3' });
  await startTwo(world);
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
  await send(world, world.webhook('hung'), 50);
  expect((await world.finished((await send(world, world.webhook('well')))[0])).state).toBe('delivered');
  await settled(world, 1, held);

  world.receiver.on('/hung', () => 200);
  held.release();
  await world.drained();
  expect(arrivals(world)).toHaveLength(51);
});

test('a receiver that has taken over a second to answer leaves a small fleet room for a healthy one', async () => {
  const world = await createWorld({ ...PATIENT, NOTIFY_CONCURRENCY: '4' });
  await world.startWorker();
  const held = hold(world, '/slow');
  await send(world, world.webhook('slow'), 10);
  await waitFor('a second to pass', () => Date.now() - world.receiver.requests[0]?.at > 1000);
  held.release();
  await waitFor('its next attempts', () => held.length > 0);
  expect((await world.finished((await send(world, world.webhook('well')))[0])).state).toBe('delivered');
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

test('order holds through random failures on two workers, and nothing is left in Redis', async () => {
  const world = await createWorld({ NOTIFY_BACKOFF_BASE_MS: '10', NOTIFY_BACKOFF_MAX_MS: '30' });
  await startTwo(world);
  let seed = 1;
  world.receiver.on('/1', () => ((seed = (seed * 48_271) % 2_147_483_647) % 3 === 0 ? 500 : 200));
  for (let step = 0; step < 48; step++)
    await send(world, world.webhook(1), 1, step % 8 < 4 ? 'job.failed' : 'job.recovered', step % 4);
  await world.drained();
  expect(arrivals(world, 500).length).toBeGreaterThan(8);
  for (const job of [0, 1, 2, 3]) {
    const { items } = await world.notifier.deliveries.list({ job });
    const all = items.map(({ event_id }) => event_id);
    // Only a newer event can take the place of one.
    const owed = items.filter(({ reason }, age) => age === 0 || reason?.code !== 'superseded').reverse();
    expect([all.length, arrivals(world).filter((id) => all.includes(id))]).toEqual([
      12,
      owed.map(({ event_id }) => event_id),
    ]);
  }
  await waitFor('Redis to be clear', async () => (await leftovers(world.redis.client)).length === 0);
});

test('a Retry-After holds every channel that points at the URL, which go on by themselves after it', async () => {
  const world = await createWorld();
  const { receiver } = world;
  await startTwo(world);
  receiver.on('/1', (_request, response) =>
    receiver.requests.length > 1 ? 200 : void response.writeHead(429, { 'retry-after': '1' }).end(),
  );
  const [{ delivery_id }] = await send(world, world.webhook(1));
  await waitFor('the 429', async () => (await world.notifier.deliveries.get(delivery_id!)).attempts.length);
  await send(world, world.webhook('twin', { url: receiver.url('/1') }), 3);
  await world.drained();
  const [limited, ...later] = receiver.requests;
  expect(later).toHaveLength(4);
  expect(later[0].at - limited.at).toBeGreaterThanOrEqual(1000);
});

test('a 410 ends its own delivery and leaves the channel on', async () => {
  const world = await createWorld();
  await world.startWorker();
  world.receiver.on('/1', () => (world.receiver.requests.length <= 6 ? 410 : 200));
  const receipts = await send(world, world.webhook(1), 7);
  const deliveries = await Promise.all(receipts.map((receipt) => world.finished(receipt)));
  expect(deliveries.map(({ state }) => state).sort()).toEqual(['delivered', ...Array(6).fill('failed')]);
});

test('two workers send a burst through two channels to one Slack webhook with no 429', async () => {
  const world = await createWorld({ NOTIFY_DIGESTS: 'false' });
  const slack = await startSlack(world.certificate, { enforcesRate: true });
  await startTwo(world, slack);
  const { definition } = slack.createChannel();
  await Promise.all([1, 2].map((id) => send(world, { id, ...definition }, 2)));
  await world.drained();
  expect([slack.accepted.length, slack.refusals]).toEqual([4, []]);
});

test('a migrated Telegram group is sent to again at once, and the old definition does not undo that', async () => {
  const world = await createWorld({ ...LONG_BACKOFF, NOTIFY_MAX_ATTEMPTS: '1' });
  const telegram = await startTelegram(world.certificate);
  await startTwo(world, telegram);
  const { definition, target } = telegram.createChannel();
  telegram.script(target, telegram.answers.migrated(-1009876543210), Infinity);
  for (const attempts of [2, 1]) {
    const delivery = await world.finished((await send(world, { id: 1, ...definition }, 1, 'job.failed'))[0]);
    expect([delivery.state, delivery.attempts.length]).toEqual(['delivered', attempts]);
  }
  expect([telegram.requestsTo(target).length, telegram.acceptedBy('-1009876543210').length]).toEqual([1, 2]);
});

test("Discord's global limit pauses the provider", async () => {
  const world = await createWorld();
  const discord = await startDiscord(world.certificate);
  await startTwo(world, discord);
  const [limited, other] = [discord.createChannel(), discord.createChannel()];
  discord.script(limited.target, discord.answers.retry(600, { global: true }));
  await send(world, { id: 1, ...limited.definition });
  await settled(world, 0);
  await send(world, { id: 2, ...other.definition });
  await settled(world, 0);
  expect([limited, other].map(({ target }) => discord.requestsTo(target).length)).toEqual([1, 0]);
});

test('a retry that only a stopping worker knew of is kept by another', async () => {
  const world = await createWorld({ NOTIFY_BACKOFF_BASE_MS: '1500', NOTIFY_BACKOFF_MAX_MS: '1500' });
  const timings = { idleMs: 600_000 };
  const first = await world.startWorker({}, { timings });
  const held = hold(world, '/1');
  const [receipt] = await send(world, world.webhook(1));
  await waitFor('the attempt', () => held.length);
  await world.startWorker({}, { timings });
  world.receiver.on('/1', () => 200);
  held.release(503);
  await waitFor('the backoff', () => world.context.queues.deliveries.getDelayedCount());
  await first.stop();
  expect((await world.finished(receipt)).state).toBe('delivered');
});
