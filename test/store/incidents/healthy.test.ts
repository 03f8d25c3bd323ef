import { expect, test } from '@jest/globals';
import { useDispatcher, webhook } from '../../dispatch/direct.js';
import { answerAll } from '../../dispatch/steps.js';
import { dumpRedis } from '../../support/redis.js';
import { useWorld } from '../../support/world.js';
import { heardBy, report, sendBy, WAYS } from './support.js';

const [openDispatcher, createWorld] = [useDispatcher(), useWorld()];

test('the reports of healthy jobs do not fill Redis', async () => {
  const { notifier, client } = await openDispatcher();
  const sizeAfter = async (runIds: number[]) => {
    for (const runId of runIds)
      await notifier.enqueue(
        Array.from({ length: 100 }, (_, job) => report(runId, true, [{ channel: webhook('a') }], job)),
      );
    return (await dumpRedis(client)).length;
  };
  const [first, later] = [await sizeAfter([11]), await sizeAfter([12, 13, 14])];
  expect(first).toBeLessThan(100 * 250);
  expect(later - first).toBeLessThan(100);
});

test.each(WAYS)("through the %s, a healthy job's definition is checked and kept current", async (way) => {
  const world = await createWorld();
  await world.startWorker();
  const send = async (channel: object) => {
    const receipts = await sendBy(world, way, { tenant: 'acme', ...report(1, true, [{ channel }]) });
    await world.drained();
    return receipts;
  };
  for (const fields of [{}, { secret: 's3cret' }]) await send(world.webhook('a', fields));
  expect(await world.notifier.tenant('acme').channels.get('a')).toMatchObject({ signed: true });

  const receipts = await send({ id: 'a', type: 'webhook', url: 'wrong' });
  const [told] = way === 'library' ? receipts : (await world.notifier.notices.list()).items;
  expect(told).toMatchObject({ channel_id: 'a', reason: expect.anything() });
});

test('no repeated success has a second effect', async () => {
  const direct = await openDispatcher();
  const notify = [{ channel: webhook('a'), recover_after: 2 }];
  for (const runId of [1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 4, 5, 6, 8]) {
    await direct.notifier.enqueue(report(runId, runId !== 3 && runId !== 7, notify));
    await answerAll(direct);
  }
  expect(await heardBy(direct.notifier, 'a')).toEqual(['3 job.failed', '5 job.recovered', '7 job.failed']);
});
