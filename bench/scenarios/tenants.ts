import { setTimeout as sleep } from 'node:timers/promises';
import { openService } from '../contenders/service.js';
import { draining, ratesOf, type Drained } from '../harness/drain.js';
import { interleave, type Lab, type Scenario } from '../harness/lab.js';
import { latenciesOf } from '../harness/latency.js';
import { HUNG_PATH, SLOW_PATH } from '../harness/receiver.js';
import { compare, type Row } from '../harness/report.js';
import { figureOf, percentile } from '../harness/statistics.js';
import {
  CHANNELS,
  createBatch,
  createChannels,
  ofTenant,
  type Batch,
  type Webhook,
} from '../harness/workload.js';

const HEAD_START_MS = 2000;
const BYSTANDER_PER_SECOND = 20;
// Four seconds' worth, so that three rounds span the first slow answers and the attempts after them.
const BYSTANDER_PER_ROUND = 80;

const onOneHost = (channels: Webhook[]): Webhook[] =>
  channels.map((channel) => ({ ...channel, url: channel.url.replace(/customer-\d+/, 'shared') }));

/** Each of the bystander's messages is for a channel and a host that the worker has not met, as most alerts are. */
function beside(
  what: string,
  bystander: string | undefined,
  floodOf: (lab: Lab) => Batch,
  mostMs = 1000,
): Scenario {
  return async (lab) => {
    const flood = floodOf(lab).notifications;
    const service = await openService(lab, [...new Set(flood.map(({ channel }) => channel))]);
    const count = lab.scaled(BYSTANDER_PER_ROUND);
    const batches = Array.from({ length: lab.rounds }, () =>
      createBatch(ofTenant(bystander, createChannels(lab, count)), count),
    );
    await service.store(batches.flatMap(({ notifications }) => notifications.map(({ channel }) => channel)));
    await service.enqueue(flood);
    await service.startWorker();
    await sleep(HEAD_START_MS);
    const rounds: number[][] = [];
    for (const batch of batches) rounds.push(await latenciesOf(lab, service, batch, BYSTANDER_PER_SECOND));
    if (
      lab.scale === 1 &&
      (await service.deliveries.getJobCountByTypes('prioritized', 'delayed', 'active')) === 0
    )
      throw new Error('The flood was over before the bystander was.');
    const byRound = figureOf(rounds.map((latencies) => percentile(latencies, 0.95)));
    const ours = { ...byRound, value: percentile(rounds.flat(), 0.95) };
    return [{ measure: `a bystander's p95 beside ${what}`, unit: 'ms', ours, target: ['under', mostMs] }];
  };
}

const oneEach = (channels: Webhook[]): Batch => createBatch(channels, channels.length);
const slowChannels = (lab: Lab): Webhook[] => createChannels(lab, lab.scaled(2000), SLOW_PATH);

export const slowHost = beside('2,000 channels on one slow host', undefined, (lab) =>
  oneEach(onOneHost(slowChannels(lab))),
);

export const slowTenant = beside("one tenant's 2,000 slow hosts", 'bystander', (lab) =>
  oneEach(ofTenant('slow', slowChannels(lab))),
);

export const busyTenant = beside("one tenant's 50,000 deliveries", 'bystander', (lab) =>
  createBatch(ofTenant('busy', createChannels(lab)), lab.scaled(50_000)),
);

export const hungTenants = beside(
  "40 tenants' 1,280 hung receivers",
  'bystander',
  (lab) =>
    oneEach(
      Array.from({ length: 40 }, (_, index) =>
        ofTenant(`hung-${index}`, createChannels(lab, lab.scaled(32), HUNG_PATH)),
      ).flat(),
    ),
  3000,
);

export async function oneHost(lab: Lab): Promise<Row[]> {
  const [shared, spread] = [onOneHost(createChannels(lab, lab.scaled(2000))), createChannels(lab)];
  const service = await openService(lab, [...shared, ...spread]);
  await service.startWorker();
  const [ours, other] = await interleave(
    lab,
    [shared, spread].map((channels) => draining(lab, service, channels, 6000)),
  );
  const measure = 'deliveries to 2,000 channels on one host, against 200 hosts';
  return [compare(measure, '/s', ratesOf(ours), ratesOf(other), ['at least', 0.8])];
}

/** Both sides have 10,000 channels on the same 200 hosts. */
export async function manyTenants(lab: Lab): Promise<Row[]> {
  const hosts = createChannels(lab);
  const plain = Array.from({ length: Math.ceil(lab.scaled(10_000) / CHANNELS) }, () => hosts)
    .flat()
    .map((channel, id) => ({ ...channel, id, url: `${channel.url}/${id}` }));
  const owned = plain.map((channel) => ({ ...channel, tenant: `customer-${channel.id}` }));
  const service = await openService(lab, [...plain, ...owned]);
  await service.startWorker();
  const [ours = [], other = []] = await interleave(
    lab,
    [owned, plain].map((channels) => draining(lab, service, channels, 10_000)),
  );
  const against = (what: string, costOf: (round: Drained) => number): Row =>
    compare(`${what} with 10,000 tenants, against none`, 'µs', ours.map(costOf), other.map(costOf), [
      'at most',
      1.2,
    ]);
  return [
    against('time per delivery', ({ rate }) => 1e6 / rate),
    against(
      'CPU per delivery, worker and Redis',
      (round) => round.workerMicroseconds + round.redisMicroseconds,
    ),
    against("Redis's CPU per delivery", ({ redisMicroseconds }) => redisMicroseconds),
  ];
}
