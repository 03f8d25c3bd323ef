import { describe, expect, test } from '@jest/globals';
import { useWorld } from '../../support/world.js';
import { heardBy, report, scheduler, sendBy, WAYS } from './support.js';

const createWorld = useWorld();

describe.each(WAYS)('through the %s', (way) => {
  test('a healthy job leaves no key, while its definition is still checked and kept current', async () => {
    const world = await createWorld();
    await world.startWorker();
    const healthy = (jobId: number, channel: object) => ({
      tenant: 'acme',
      ...report(1, true, [{ channel }], jobId),
    });
    const ownKeys = async () =>
      (await world.redis.client.keys('*'))
        .filter((key) => !/:(inbox|fleet|history|deliveries):|:(messages|changed)$/.test(key))
        .sort();
    await sendBy(world, way, healthy(0, world.webhook('a')));
    await world.drained();
    const before = await ownKeys();
    await sendBy(
      world,
      way,
      Array.from({ length: 200 }, (_, id) => healthy(id, world.webhook('a', { secret: 's3cret' }))),
    );
    await world.drained();
    expect(await ownKeys()).toEqual(before);
    expect(await world.notifier.tenant('acme').channels.get('a')).toMatchObject({ signed: true });

    const receipts = await sendBy(world, way, healthy(1, { id: 'a', type: 'webhook', url: 'wrong' }));
    await world.drained();
    const [told] = way === 'library' ? receipts : (await world.notifier.notices.list()).items;
    expect(told).toMatchObject({ channel_id: 'a', reason: expect.anything() });
  });

  test('no repeated success has a second effect, whether or not it was remembered', async () => {
    const world = await createWorld();
    await world.startWorker();
    const notify = [{ channel: world.webhook('a'), recover_after: 2 }];
    await scheduler(world, way, notify)('SSFSSSFS');
    for (const runId of [1, 2, 4, 5, 6, 8]) await sendBy(world, way, report(runId, true, notify));
    await world.drained();
    expect(await heardBy(world.notifier, 'a')).toEqual(['3 job.failed', '5 job.recovered', '7 job.failed']);
  });
});
