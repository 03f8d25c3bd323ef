import { expect, test } from '@jest/globals';
import { Worker, type Job } from 'bullmq';
import { sampleEvent } from '../support/events.js';
import { leftovers } from '../support/stored.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

// A failover can lose what the gate wrote to the old primary, and keep what BullMQ then wrote to the new one.
test.each<[string, (job: Job) => Promise<unknown>]>([
  ['completed', (job) => job.moveToCompleted(null, 'token', false)],
  ['failed', (job) => job.moveToFailed(new Error('Refused.'), 'token', false)],
  ['parked', (job) => job.moveToDelayed(Date.now() + 600_000, 'token')],
])('a delivery that BullMQ has %s without the gate knowing is sent, and so is the next', async (_, move) => {
  const world = await createWorld();
  const events = [sampleEvent({ type: 'job.failed' }), sampleEvent({ type: 'job.recovered' })];
  const receipts = await world.notifier.enqueue(
    events.map((event) => ({ event, channels: [world.webhook(1)] })),
  );
  const connection = { host: '127.0.0.1', port: world.redis.port };
  const bare = new Worker('deliveries', null, { connection, prefix: '{cronengine}' });
  await move(await bare.getNextJob('token')).finally(() => bare.close());

  await world.startWorker();
  await world.drained();
  for (const receipt of receipts) expect((await world.finished(receipt)).state).toBe('delivered');
  expect(world.receiver.requests.map(({ body }) => JSON.parse(body).id)).toEqual(events.map(({ id }) => id));
  await waitFor('nothing to be left', async () => (await leftovers(world.redis.client)).length === 0);
});
