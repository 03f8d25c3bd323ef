import { setTimeout as sleep } from 'node:timers/promises';
import { openService, type Service } from '../contenders/service.js';
import { draining } from '../harness/drain.js';
import { interleave, type Lab } from '../harness/lab.js';
import { latenciesOf } from '../harness/latency.js';
import { cpuMs } from '../harness/processes.js';
import { HUNG_PATH } from '../harness/receiver.js';
import { compare, type Row } from '../harness/report.js';
import { clock, figureOf, percentile, type Figure } from '../harness/statistics.js';
import { createBatch, createChannels, type Webhook } from '../harness/workload.js';

const HEALTHY_PER_SECOND = 40;
// Five seconds' worth, so that three rounds span a timeout and the retries after it.
const HEALTHY_PER_ROUND = 200;
// Long enough for every hung channel to time out and be tried again.
const BACKLOG_WATCH_MS = 11_000;

async function redisPercentDuring(lab: Lab, work: () => Promise<unknown>): Promise<number> {
  const before = { cpu: cpuMs([lab.redis.child]), at: clock() };
  await work();
  return (100 * (cpuMs([lab.redis.child]) - before.cpu)) / (clock() - before.at);
}

async function startTwoWorkers(lab: Lab, channels: readonly Webhook[]): Promise<Service> {
  const service = await openService(lab, channels);
  await service.startWorker();
  await service.startWorker();
  return service;
}

/** Two warm workers, with 10,000 deliveries waiting for channels that never answer. */
async function holdBacklog(lab: Lab, hungCount: number): Promise<Service> {
  const warming = createChannels(lab);
  const hung = createChannels(lab, hungCount, HUNG_PATH);
  const service = await startTwoWorkers(lab, [...warming, ...hung]);
  await draining(lab, service, warming, 2000)(true);
  await service.enqueue(createBatch(hung, lab.scaled(10_000)).notifications);
  return service;
}

/** Redis's share includes the healthy channel's own traffic. */
async function watchHealthy(lab: Lab, service: Service): Promise<{ p99: Figure; redisPercent: Figure }> {
  const healthy = createChannels(lab, 1);
  await service.store(healthy);
  const rounds: number[][] = [];
  const percents: number[] = [];
  while (rounds.length < lab.rounds) {
    const batch = createBatch(healthy, lab.scaled(HEALTHY_PER_ROUND));
    percents.push(
      await redisPercentDuring(lab, async () =>
        rounds.push(await latenciesOf(lab, service, batch, HEALTHY_PER_SECOND)),
      ),
    );
  }
  // Over all rounds together: the timeouts fall in only some, which a median would hide.
  const value = percentile(rounds.flat(), 0.99);
  const meanPercent = percents.reduce((sum, percent) => sum + percent) / percents.length;
  return {
    p99: { ...figureOf(rounds.map((latencies) => percentile(latencies, 0.99))), value },
    redisPercent: { ...figureOf(percents), value: meanPercent },
  };
}

export async function hundredHung(lab: Lab): Promise<Row[]> {
  const service = await holdBacklog(lab, lab.scaled(100));
  const { p99, redisPercent } = await watchHealthy(lab, service);
  const backlogPercent = await redisPercentDuring(lab, () => sleep(lab.scaled(BACKLOG_WATCH_MS)));
  return [
    { measure: 'healthy p99 beside 100 hung channels', unit: 'ms', ours: p99, target: ['under', 250] },
    {
      measure: "Redis's share of a core, with only that backlog",
      unit: '%',
      ours: figureOf([backlogPercent]),
      target: ['under', 10],
    },
    {
      measure: `the same, with ${HEALTHY_PER_SECOND} healthy deliveries a second`,
      unit: '%',
      ours: redisPercent,
      target: ['under', 10],
    },
  ];
}

export async function thousandHung(lab: Lab): Promise<Row[]> {
  const count = lab.scaled(1000);
  const service = await holdBacklog(lab, count);
  await lab.processes.until('each hung channel to time out', async () => {
    return (await lab.receiver.tally()).abandoned === count;
  });
  const { p99 } = await watchHealthy(lab, service);
  return [
    { measure: 'healthy p99 beside 1,000 hung channels', unit: 'ms', ours: p99, target: ['under', 1000] },
  ];
}

/** From the release to the last arrival. */
export async function oneChannel(lab: Lab): Promise<Row[]> {
  const channels = createChannels(lab);
  const service = await startTwoWorkers(lab, channels);
  const rounds = await interleave(lab, [
    draining(lab, service, channels, 5000, 4000),
    draining(lab, service, channels.slice(0, 1), 5000, 1000),
  ]);
  const [spread = [], single = []] = rounds.map((each) => each.map(({ overallRate }) => overallRate));
  return [compare('deliveries to one channel, against 200', '/s', single, spread, ['at least', 0.5])];
}
