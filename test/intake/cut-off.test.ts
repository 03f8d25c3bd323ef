import { expect, test } from '@jest/globals';
import { sampleEvent } from '../support/events.js';
import { startScriptCutter } from '../support/script-cutter.js';
import { useWorld, type World } from '../support/world.js';

const createWorld = useWorld();

/** A producer whose first `count` scripts reach Redis, and which is never heard from again. */
async function cutOffAfter(world: World, count: number) {
  const cutter = await startScriptCutter(world.redis.port, count);
  const { notifier } = world.connect({ REDIS_URL: cutter.url });
  return async (messages: unknown) => {
    const isWhole = await notifier.enqueue(messages).then(Boolean, () => false);
    await notifier.close();
    await cutter.stop();
    return isWhole;
  };
}

test.each([
  ['the next failed runs', false],
  ['a repeat, and then the next failed runs', true],
])(
  'a producer is cut off after each of its writes in turn: %s give each job one alert',
  async (_name, repeats) => {
    const world = await createWorld();
    await world.startWorker();
    const expected: string[] = [];
    let [writes, isWhole] = [0, false];
    for (; !isWhole; writes++) {
      // Large enough to go in several parts, each of several messages.
      const jobIds = Array.from({ length: 9 }, (_, index) => writes * 100 + index);
      const reports = (runId: number) =>
        jobIds.map((id) => {
          const { job, run } = sampleEvent({ job: { id, name: 'x'.repeat(30_000) }, run: { id: runId } });
          return { job, run, notify: [1, 2].map((channel) => ({ channel: world.webhook(channel) })) };
        });
      isWhole = await (await cutOffAfter(world, writes))(reports(1));
      if (repeats) await world.notifier.enqueue(reports(1));
      await world.notifier.enqueue(reports(2));
      expected.push(...jobIds.flatMap((id) => [`/1 ${id}`, `/2 ${id}`]));
    }
    await world.drained();

    const alerts = world.receiver.requests.map(({ path, body }) => `${path} ${JSON.parse(body).job.id}`);
    expect(alerts.sort()).toEqual(expected.sort());
    // None, the definitions, and three parts.
    expect(writes).toBeGreaterThanOrEqual(5);
  },
);
