import { openPeerQueue } from '../contenders/peer.js';
import { openService } from '../contenders/service.js';
import { draining, ratesOf } from '../harness/drain.js';
import { interleave, type Lab, type Trial } from '../harness/lab.js';
import { latenciesOf } from '../harness/latency.js';
import { compare, type Row } from '../harness/report.js';
import { clock, figureOf, percentile } from '../harness/statistics.js';
import { createBatch, createChannels, partsOf, type Notification } from '../harness/workload.js';

export async function latency(lab: Lab): Promise<Row[]> {
  const channels = createChannels(lab);
  const service = await openService(lab, channels);
  await service.startWorker();
  await draining(lab, service, channels, 2000)(true);
  const [rounds = []] = await interleave(lab, [
    (isWarmUp) => latenciesOf(lab, service, createBatch(channels, lab.scaled(isWarmUp ? 400 : 1000)), 200),
  ]);
  const ours = figureOf(rounds.map((latencies) => percentile(latencies, 0.99)));
  return [{ measure: 'enqueue to arrival at 200 a second, p99', unit: 'ms', ours, target: ['under', 50] }];
}

/** No worker runs, so here an event has arrived once it is in the queue. */
export async function enqueue(lab: Lab): Promise<Row[]> {
  const channels = createChannels(lab);
  const service = await openService(lab, channels);
  const bare = openPeerQueue<object>(lab, 'bare');

  async function addBulk(notifications: Notification[]): Promise<void> {
    for (const part of partsOf(notifications)) {
      await bare.addBulk(
        part.map(({ event, channel }) => ({ name: event.type, data: { channel: channel.id, event } })),
      );
    }
  }

  function adding(add: typeof addBulk, queue: { count(): Promise<number> }): Trial<number> {
    return async () => {
      const { notifications } = createBatch(channels, lab.scaled(6000));
      await lab.redis.settled();
      const before = await queue.count();
      const start = clock();
      await add(notifications);
      const rate = (notifications.length * 1000) / (clock() - start);
      const added = (await queue.count()) - before;
      if (added !== notifications.length) throw new Error(`${added} of ${notifications.length} were added.`);
      return rate;
    };
  }

  const [ours = [], peer = []] = await interleave(lab, [
    adding((notifications) => service.enqueue(notifications), service.deliveries),
    adding(addBulk, bare),
  ]);
  return [compare('enqueue with arrays, against bare addBulk', '/s', ours, peer, ['at least', 0.7])];
}

export async function inbox(lab: Lab): Promise<Row[]> {
  const channels = createChannels(lab);
  const service = await openService(lab, channels);
  await service.startWorker();
  const [plain, taken] = await interleave(lab, [
    draining(lab, service, channels, 4000),
    draining(lab, service.throughInbox, channels, 1500),
  ]);
  const measure = 'the inbox while delivering, against delivering alone';
  return [compare(measure, '/s', ratesOf(taken), ratesOf(plain), ['at least', 0.25])];
}
