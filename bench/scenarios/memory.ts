import { openService } from '../contenders/service.js';
import { drain } from '../harness/drain.js';
import type { Lab } from '../harness/lab.js';
import { openSockets, peakResidentBytes } from '../harness/processes.js';
import type { Row } from '../harness/report.js';
import { figureOf } from '../harness/statistics.js';
import { CHANNELS, createBatch, createChannels } from '../harness/workload.js';

const SOCKET_SAMPLE_MS = 250;
// 256 attempts under way, 512 idle connections, and room for DNS and Redis.
const MOST_SOCKETS = 900;

/** One pass, as sizes hardly vary: a batch waits, is delivered, and has its history pruned. */
export async function storage(lab: Lab): Promise<Row[]> {
  const { processes, redis, receiver } = lab;
  const channels = createChannels(lab);
  const service = await openService(lab, channels);
  const worker = await service.startWorker();
  // This loads the scripts, whose size is no delivery's.
  await drain(lab, service, createBatch(channels, CHANNELS), true);

  const count = lab.scaled(20_000);
  const batch = createBatch(channels, count);
  const baseline = await redis.dataBytes();
  async function sizeRow(what: string): Promise<Row> {
    const kilobytes = ((await redis.dataBytes()) - baseline) / count / 1000;
    return { measure: `Redis memory per ${what}`, unit: 'kB', ours: figureOf([kilobytes]) };
  }

  await receiver.expect(batch.first, count);
  await service.fill(batch);
  const waiting = await sizeRow('waiting delivery');
  await service.release();
  await service.finished();
  const delivered = await sizeRow('delivered one, with its deduplication entry');

  // The first batch's worth is kept, as it is part of the baseline.
  await service.startWorker({ NOTIFY_KEEP_DELIVERED_COUNT: String(CHANNELS) });
  await processes.stop(worker, 'SIGTERM');
  await processes.until('the history to be pruned', async () => {
    return (await service.deliveries.getCompletedCount()) <= CHANNELS;
  });
  const remembered = await sizeRow('deduplication entry alone');
  async function channelRow(what: string, tenantOf: (id: number) => string | undefined): Promise<Row> {
    const [more, before] = [createChannels(lab, lab.scaled(5000)), await redis.dataBytes()];
    await service.store(more.map((channel) => ({ ...channel, tenant: tenantOf(channel.id) })));
    const kilobytes = ((await redis.dataBytes()) - before) / more.length / 1000;
    return { measure: `Redis memory per ${what}`, unit: 'kB', ours: figureOf([kilobytes]) };
  }
  return [
    { ...waiting, target: ['under', 1.6] },
    delivered,
    remembered,
    await channelRow('stored channel', () => undefined),
    await channelRow('stored channel with a tenant of its own', String),
  ];
}

/**
 * One pass, as it gives peaks. Alerts go round the 5,000 hosts twice, each on a new connection. They overtake
 * 100,000 every-run events, which are there to be waiting and are not followed to their arrival.
 */
export async function memory(lab: Lab): Promise<Row[]> {
  const channels = createChannels(lab, lab.scaled(5000));
  const service = await openService(lab, channels);
  const worker = await service.startWorker();
  const alerts = createBatch(channels, 2 * channels.length, ['job.failed']);
  await service.fill(createBatch(channels, lab.scaled(100_000), ['job.run.succeeded']));
  await service.fill(alerts);
  await lab.receiver.expect(alerts.first, alerts.notifications.length);

  let sockets = 0;
  const sampling = setInterval(() => (sockets = Math.max(sockets, openSockets(worker))), SOCKET_SAMPLE_MS);
  try {
    await service.release();
    await lab.receiver.arrivals();
  } finally {
    clearInterval(sampling);
  }
  return [
    {
      measure: 'worker peak RSS, 100,000 waiting and 5,000 hosts',
      unit: 'MB',
      ours: figureOf([peakResidentBytes(worker) / 1e6]),
      target: ['under', 300],
    },
    {
      measure: 'worker peak open sockets, in that run',
      unit: '',
      ours: figureOf([Math.max(sockets, openSockets(worker))]),
      target: ['under', MOST_SOCKETS],
    },
  ];
}
