import { expect, test } from '@jest/globals';
import { useWorld } from '../support/world.js';
import { arrivals, send, settled } from './support.js';

const createWorld = useWorld();

test('a Retry-After pauses every channel that points at the URL, and no other; incidents then go first', async () => {
  const world = await createWorld({ NOTIFY_CHANNEL_CONCURRENCY: '1' });
  const { receiver } = world;
  await Promise.all([world.startWorker(), world.startWorker()]);
  receiver.on('/1', (_request, response) =>
    receiver.requests.length > 1 ? 200 : void response.writeHead(429, { 'retry-after': '4' }).end(),
  );
  await send(world, world.webhook(1));
  await settled(world, 0);
  const twin = world.webhook('twin', { url: receiver.url('/1'), secret: 'other' });
  const backlog = await send(world, twin, 20);
  const [incident] = await send(world, twin, 1, 'job.failed');
  await send(world, world.webhook('elsewhere'));
  await world.drained();

  const [limited, ...later] = receiver.to('/1');
  expect(later).toHaveLength(22);
  expect(later[0].at - limited.at).toBeGreaterThanOrEqual(4000);
  expect(receiver.requests[1].path).toBe('/elsewhere');
  const twins = [incident, ...backlog].map(({ event_id }) => event_id);
  expect(arrivals(world).filter((id) => twins.includes(id))).toEqual(twins);
  expect(await world.redis.client.keys('*:gate:*')).toEqual([]);
});
