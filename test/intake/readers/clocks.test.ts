import { expect, jest, test } from '@jest/globals';
import { sampleEvent } from '../../support/events.js';
import { useWorld } from '../../support/world.js';

const createWorld = useWorld();

test.each([
  ['ahead of', -30_000],
  ['behind', 30_000],
])("the later definition wins when Redis's clock is 30 s %s the worker's", async (_, offsetMs) => {
  const world = await createWorld();
  const realNow = Date.now;
  const clock = jest.spyOn(Date, 'now').mockImplementation(() => realNow() + offsetMs);
  world.onEnd(() => clock.mockRestore());
  const { job, run } = sampleEvent();
  let jobs = 0;
  const at = (path: string, id: number) => world.webhook(id, { url: world.receiver.url(path) });
  const report = (path: string, id: number) => ({
    job: { ...job, id: ++jobs },
    run,
    notify: [{ channel: at(path, id), on: ['job.run.failed'] }],
  });
  const sendBothWays = (path: string) =>
    Promise.all([world.stream(report(path, 1)), world.inbox.add('run', report(path, 2))]);

  await sendBothWays('/outdated');
  // The worker knows the difference only to within the time of a round trip.
  await new Promise((resolve) => setTimeout(resolve, 500));
  for (const id of [1, 2]) await world.notifier.channels.put(at('/stored', id));
  await world.startWorker();
  await world.drained();
  await sendBothWays('/new');
  await world.drained();
  expect(world.receiver.requests.map(({ path }) => path)).toEqual(['/stored', '/stored', '/new', '/new']);
});
