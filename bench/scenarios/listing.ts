import { openService } from '../contenders/service.js';
import { interleave, type Lab, type Trial } from '../harness/lab.js';
import { compare, type Row } from '../harness/report.js';
import { clock, median } from '../harness/statistics.js';
import { createBatch, createChannels } from '../harness/workload.js';

const PAGE = 50;
const LISTINGS_PER_ROUND = 100;

/**
 * The listed channel has the same 100 deliveries in both deployments, spread evenly among the others'.
 * No worker runs, so all are pending: they are indexed when they are accepted.
 */
async function listingAmong(lab: Lab, stored: number): Promise<Trial<number>> {
  const [listed, others] = [createChannels(lab, 1), createChannels(lab)];
  const service = await openService(lab, [...listed, ...others], `{stored-${stored}}`);
  const stretch = lab.scaled(stored / (2 * PAGE));
  for (let part = 0; part < 2 * PAGE; part++) {
    const batches = [createBatch(listed, 1), createBatch(others, stretch - 1)];
    await service.enqueue(batches.flatMap(({ notifications }) => notifications));
  }
  const channel = String(listed[0]?.id);

  return async () => {
    await lab.redis.settled();
    const durations: number[] = [];
    while (durations.length < LISTINGS_PER_ROUND) {
      const start = clock();
      const { items } = await service.notifier.deliveries.list({ channel, limit: PAGE });
      durations.push(clock() - start);
      const found = items.filter(({ channel_id }) => channel_id === channel).length;
      if (found !== PAGE) throw new Error(`A page held ${found} of the channel's deliveries, not ${PAGE}.`);
    }
    return median(durations);
  };
}

export async function listing(lab: Lab): Promise<Row[]> {
  const trials = [await listingAmong(lab, 200_000), await listingAmong(lab, 2000)];
  const [many = [], few = []] = await interleave(lab, trials);
  return [compare("a channel's list, 200,000 stored against 2,000", 'ms', many, few, ['at most', 1.5])];
}
