import { expect, test } from '@jest/globals';
import { generateKey } from '../../src/store/channels/keyring.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';
import { report, taken } from '../support/reports.js';
import { paste } from '../support/runbook.js';

const createWorld = useWorld(['--appendonly', 'yes', '--repl-diskless-sync-delay', '0']);

const JOBS = 10;

const range = (from: number, count: number) => Array.from({ length: count }, (_, index) => from + index);

test('a restore repeats what went out since the backup, and loses what was accepted since unless it is sent again', async () => {
  const world = await createWorld();
  const { notifier, redis } = world;
  const alerts = (jobs: number[]) => jobs.map((job) => report(job, 1, false, 'ops'));
  const [finished, pending, later] = [range(0, 3 * JOBS), range(3 * JOBS, 2 * JOBS), range(5 * JOBS, JOBS)];
  const jobsSentTwice = () =>
    taken(world, '/ops')
      .filter((id, index, all) => all.indexOf(id) < index)
      .map((id) => parseInt(id))
      .sort((left, right) => left - right);

  await notifier.channels.put(world.webhook('ops'));
  await notifier.tenant('acme').channels.put(world.webhook('own'));
  let worker = await world.startWorker();
  await notifier.enqueue(alerts(finished));
  await world.drained();
  await worker.stop();
  await notifier.enqueue(alerts(pending));
  await paste(world, '--rdb');

  worker = await world.startWorker();
  await notifier.enqueue(alerts(later));
  await notifier.tenants.erase('acme');
  await world.drained();
  await worker.stop();

  const [, REDIS_DIR] = (await redis.client.config('GET', 'dir')) as string[];
  await redis.kill();
  await paste(world, 'appendonly.aof', { REDIS_DIR });
  await redis.start();
  const otherKey = { NOTIFY_ENCRYPTION_KEYS: generateKey() };
  expect(await paste(world, 'grep keys', otherKey)).not.toMatch(/^ok +keys/m);
  expect(await paste(world, 'grep keys')).toMatch(/^ok +keys/);
  await waitFor('the library to reconnect', () => notifier.channels.list().catch(() => false));
  expect((await notifier.tenants.get('acme')).channels).toBe(1);

  await world.startWorker();
  await world.drained();
  expect(jobsSentTwice()).toEqual(pending);
  expect((await notifier.deliveries.list({ job: later[0] })).items).toEqual([]);
  await expect(notifier.incidents.get(later[0])).rejects.toMatchObject({ code: 'not_found' });

  const receipts = await notifier.enqueue(alerts([...finished, ...pending, ...later]));
  expect(receipts.filter(({ status }) => status === 'duplicate')).toHaveLength(5 * JOBS);
  await world.drained();
  expect(jobsSentTwice()).toEqual([...pending, ...later]);

  await notifier.enqueue([finished[0], later[0]].map((job) => report(job, 2, true, 'ops')));
  await world.drained();
  expect(
    taken(world, '/ops')
      .slice(9 * JOBS)
      .sort(),
  ).toEqual(['0_2_recovered', `${later[0]}_2_recovered`]);
});
