import { sampleEvent } from '../../test/support/events.js';
import { openService } from '../contenders/service.js';
import type { Lab } from '../harness/lab.js';
import { FICKLE_PATH } from '../harness/receiver.js';
import type { Row } from '../harness/report.js';
import { longestRow } from '../harness/slow-log.js';
import { createBatch, createChannels } from '../harness/workload.js';

const LARGE_EVENT_BYTES = 900_000;

export async function longestDuring(
  { redis }: Lab,
  what: string,
  work: () => Promise<unknown>,
): Promise<Row> {
  await redis.settled();
  await redis.slowLog.take();
  await work();
  return longestRow(what, await redis.slowLog.take());
}

/** One pass, as it gives peaks. A tenth of the backlog goes out after the recovery, and is replaced before the delete. */
export async function slowCommands(lab: Lab): Promise<Row[]> {
  const { processes, receiver } = lab;
  const channels = createChannels(lab, 1, FICKLE_PATH);
  const channel = String(channels[0]?.id);
  const service = await openService(lab, channels);
  const { notifier, deliveries } = service;
  await service.startWorker({ NOTIFY_BACKOFF_BASE_MS: '1000', NOTIFY_BACKOFF_MAX_MS: '5000' });
  const [waiting, large] = [lab.scaled(100_000), lab.scaled(100)];
  const countPending = (): Promise<number> =>
    deliveries.getJobCountByTypes('waiting', 'prioritized', 'active', 'delayed');

  async function holdUpTo(count: number): Promise<void> {
    await receiver.setDown(true);
    await service.enqueue(createBatch(channels, count - (await countPending())).notifications);
    await processes.until(
      'the channel to be failing',
      async () => (await notifier.channels.get(channel)).status === 'failing',
    );
  }

  await holdUpTo(waiting - large);
  for (let count = 0; count < large; count++) {
    const event = sampleEvent({
      id: `large_${count}`,
      type: 'job.run.failed',
      padding: 'x'.repeat(LARGE_EVENT_BYTES),
    });
    await notifier.enqueue({ event, channels: [channel] });
  }
  const listed = await longestDuring(lab, 'listing 100,000 waiting, some of 900 kB', async () => {
    let [cursor, count]: [string | undefined, number] = [undefined, 0];
    do {
      const page = await notifier.deliveries.list({ channel, state: 'pending', limit: 500, cursor });
      [cursor, count] = [page.next_cursor ?? undefined, count + page.items.length];
    } while (cursor !== undefined);
    if (count !== waiting) throw new Error(`${count} of ${waiting} were listed.`);
  });

  const recovered = await longestDuring(lab, 'as their channel recovers', async () => {
    await receiver.setDown(false);
    await processes.until(
      'a tenth to go out',
      async () => (await deliveries.getCompletedCount()) >= waiting / 10,
    );
  });

  await holdUpTo(waiting);
  const deleted = await longestDuring(lab, 'as their channel is deleted', async () => {
    await notifier.channels.delete(channel);
    await processes.until('all to fail', async () => (await countPending()) === 0);
  });
  return [listed, recovered, deleted];
}
