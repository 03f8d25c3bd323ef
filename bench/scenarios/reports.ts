import { setTimeout as sleep } from 'node:timers/promises';
import { sampleEvent } from '../../test/support/events.js';
import { startPeer } from '../contenders/peer.js';
import { openService, type Service } from '../contenders/service.js';
import { draining, ratesOf, type Drained } from '../harness/drain.js';
import { interleave, type Lab, type Trial } from '../harness/lab.js';
import { cpuMs } from '../harness/processes.js';
import { compare, type Row } from '../harness/report.js';
import { clock, figureOf } from '../harness/statistics.js';
import { createBatch, createChannels, partsOf } from '../harness/workload.js';

const [STREAM, LEASE] = ['{cronengine}:messages', '{cronengine}:fleet:stream-lease'];
const JOBS = 100_000;

let lastRun = 0;

/** One healthy run of each of so many cron jobs. */
function reportsFor(count: number, channels: readonly unknown[], tenants = 0): object[] {
  return Array.from({ length: count }, (_, id) => {
    const history_url = `https://cronengine.com/jobs/history?id=${id}`;
    const { job, run } = sampleEvent({
      type: 'job.run.succeeded',
      job: { id, history_url },
      run: { id: ++lastRun },
    });
    const tenant = tenants > 0 ? id % tenants : undefined;
    return { tenant, job, run, notify: [{ channel: channels[id % channels.length], threshold: 3 }] };
  });
}

const idsOf = (channels: readonly { id: number }[]): number[] => channels.map(({ id }) => id);
const textsOf = (entries: readonly unknown[]): string[] => entries.map((entry) => JSON.stringify(entry));

async function addEntries({ redis }: Lab, texts: readonly string[]): Promise<void> {
  for (const part of partsOf(texts, 50))
    await Promise.all(part.map((text) => redis.client.xadd(STREAM, '*', 'data', text)));
}

async function allRead({ processes, redis }: Lab, { inbox, notifier }: Service): Promise<number> {
  await processes.until('the reports to be read', async () => {
    return (await redis.client.xlen(STREAM)) + (await inbox.getJobCountByTypes('waiting', 'active')) === 0;
  });
  const endedAt = clock();
  const [notice] = (await notifier.notices.list()).items;
  if (notice) throw new Error(`A report was refused: ${notice.reason?.message ?? notice.type}`);
  return endedAt;
}

const isLeased = async ({ redis }: Lab): Promise<boolean> =>
  Number(await redis.client.hget(LEASE, 'endsAt')) > Date.now();

/** Times the reading of a backlog. Redis's CPU is also counted while that is added. */
function reading(
  lab: Lab,
  service: Service,
  count: number,
  add: (count: number) => Promise<unknown>,
): Trial<Drained> {
  return async (isWarmUp) => {
    const reports = lab.scaled(isWarmUp ? count / 2 : count);
    await service.inbox.pause();
    await lab.processes.until('the reader to pause', async () => !(await isLeased(lab)));
    await lab.redis.settled();
    const redisBefore = cpuMs([lab.redis.child]);
    await add(reports);
    const workerBefore = cpuMs(service.workers);
    await service.inbox.resume();
    // A paused stream is looked at only twice a second, and its reader takes the lease as it starts.
    while (!(await isLeased(lab)) && (await lab.redis.client.xlen(STREAM)) > 0) await sleep(2);
    const startedAt = clock();
    const rate = (reports * 1000) / ((await allRead(lab, service)) - startedAt);
    return {
      rate,
      overallRate: rate,
      workerMicroseconds: ((cpuMs(service.workers) - workerBefore) * 1000) / reports,
      redisMicroseconds: ((cpuMs([lab.redis.child]) - redisBefore) * 1000) / reports,
    };
  };
}

const [ARRAYS, SINGLES, INBOX_JOBS] = [
  'in arrays through the stream',
  'one to an entry',
  'one to a job of the inbox',
];

/** A trial for each of those three ways. */
function readings(lab: Lab, service: Service, reports: (count: number) => object[]): Trial<Drained>[] {
  return [
    reading(lab, service, 50_000, (count) => addEntries(lab, textsOf(partsOf(reports(count))))),
    reading(lab, service, 20_000, (count) => addEntries(lab, textsOf(reports(count)))),
    reading(lab, service, 15_000, async (count) => {
      for (const part of partsOf(reports(count)))
        await service.inbox.addBulk(part.map((data) => ({ name: 'run', data })));
    }),
  ];
}

const redisCosts = (rounds: Drained[] = []): number[] => rounds.map((each) => each.redisMicroseconds);
const workerCosts = (rounds: Drained[] = []): number[] => rounds.map((each) => each.workerMicroseconds);

/** Each cron job names one of 2,000 channels by its id. */
export async function reportsById(lab: Lab): Promise<Row[]> {
  const channels = createChannels(lab, lab.scaled(2000));
  const service = await openService(lab, channels);
  await service.startWorker();
  const [idle, arrays, singles, jobs] = await interleave(lab, [
    draining(lab, await startPeer(lab, 'idle'), channels, 8000),
    ...readings(lab, service, (count) => reportsFor(count, idsOf(channels))),
  ]);
  const against = (way: string, rounds: Drained[] | undefined, least: number): Row =>
    compare(
      `healthy reports by id, ${way}, against a do-nothing worker`,
      '/s',
      ratesOf(rounds),
      ratesOf(idle),
      ['at least', least],
    );
  return [
    against(ARRAYS, arrays, 1.5),
    against(SINGLES, singles, 0.5),
    against(INBOX_JOBS, jobs, 0.3),
    compare(
      'Redis CPU for each in arrays, against a do-nothing job',
      'µs',
      redisCosts(arrays),
      redisCosts(idle),
      ['at most', 0.3],
    ),
    { measure: 'worker CPU for each in arrays', unit: 'µs', ours: figureOf(workerCosts(arrays)) },
  ];
}

const againstIds = (how: string, rounds: Drained[] | undefined, byId: Drained[] | undefined): Row =>
  compare(`healthy reports with a definition, against by id: ${how}`, '/s', ratesOf(rounds), ratesOf(byId), [
    'at least',
    0.7,
  ]);

/** The same cron jobs send the definitions of their channels with every report. */
export async function reportsWithDefinitions(lab: Lab): Promise<Row[]> {
  const channels = createChannels(lab, lab.scaled(2000));
  const service = await openService(lab, channels);
  await service.startWorker();
  const [arrays, singles, jobs, arraysById, singlesById, jobsById] = await interleave(lab, [
    ...readings(lab, service, (count) => reportsFor(count, channels)),
    ...readings(lab, service, (count) => reportsFor(count, idsOf(channels))),
  ]);
  return [
    againstIds(ARRAYS, arrays, arraysById),
    againstIds(SINGLES, singles, singlesById),
    againstIds(INBOX_JOBS, jobs, jobsById),
    compare('Redis CPU for each in arrays, against by id', 'µs', redisCosts(arrays), redisCosts(arraysById)),
    compare(
      'worker CPU for each in arrays, against by id',
      'µs',
      workerCosts(arrays),
      workerCosts(arraysById),
    ),
  ];
}

/** Only healthy runs name it, so nothing is ever sent to it. */
function channelOfSomeType(id: number): { id: number; name: string } {
  const token = (length: number): string => String(id).padStart(length, 'x');
  const fields = [
    { type: 'webhook', url: `https://customer-${id}.receiver.test/hooks/${id}`, secret: token(32) },
    {
      type: 'slack',
      url: `https://hooks.slack.com/services/T0000000/B0000000/${token(24)}`,
      timezone: 'Europe/Berlin',
    },
    { type: 'discord', url: `https://discord.com/api/webhooks/100000000000000000/${token(68)}` },
    { type: 'telegram', bot_token: `123456789:${token(35)}`, chat_id: -1 - id },
    { type: 'email', to: `ops@customer-${id}.receiver.test` },
  ];
  return { id, name: `On call ${id}`, ...fields[id % fields.length] };
}

/** Each cron job has a channel of its own, of one of five types. The worker that stored them is not the one measured. */
export async function distinctDefinitions(lab: Lab): Promise<Row[]> {
  const [earlier, service] = [await openService(lab, []), await openService(lab, [])];
  const channels = Array.from({ length: lab.scaled(JOBS) }, (_, id) => channelOfSomeType(id));
  const arrays = (named: readonly unknown[], tenants: number, by = service): Trial<Drained> =>
    reading(lab, by, JOBS, (count) => addEntries(lab, textsOf(partsOf(reportsFor(count, named, tenants)))));
  const storer = await earlier.startWorker();
  const first = [await arrays(channels, 0, earlier)(false), await arrays(channels, 10_000, earlier)(false)];
  await lab.processes.stop(storer, 'SIGTERM');
  await service.startWorker();
  const [plain, plainById, shared, sharedById] = await interleave(
    lab,
    [0, 10_000].flatMap((tenants) => [arrays(channels, tenants), arrays(idsOf(channels), tenants)]),
  );
  return [
    againstIds('100,000 channels of five types', plain, plainById),
    againstIds('the same for 10,000 tenants', shared, sharedById),
    { measure: 'those reports when their channels are new', unit: '/s', ours: figureOf(ratesOf(first)) },
  ];
}

/** A whole tick is added to a running fleet, as fast as Redis takes it. */
export async function topOfTheMinute(lab: Lab): Promise<Row[]> {
  const channels = createChannels(lab);
  const service = await openService(lab, channels);
  await service.startWorker();
  const bytesBefore = await lab.redis.dataBytes();
  const [rounds = []] = await interleave(lab, [
    async () => {
      const texts = textsOf(partsOf(reportsFor(lab.scaled(JOBS), idsOf(channels))));
      const { first, notifications } = createBatch(channels, 1, ['job.failed']);
      const failure = notifications.map(({ event, channel }) => ({ event, channels: [channel.id] }));
      await lab.receiver.expect(first, 1);
      const startedAt = clock();
      await addEntries(lab, texts.splice(0, texts.length / 2));
      const sentAt = clock();
      await addEntries(lab, [...textsOf(failure), ...texts]);
      const burstMs = (await allRead(lab, service)) - startedAt;
      return { burstMs, failureMs: ((await lab.receiver.arrivals())[0] ?? NaN) - sentAt };
    },
  ]);
  const bytesEach = ((await lab.redis.dataBytes()) - bytesBefore) / lab.scaled(JOBS);
  const measure = 'a failure amid 100,000 healthy reports, against reading them all';
  return [
    compare(
      measure,
      'ms',
      rounds.map(({ failureMs }) => failureMs),
      rounds.map(({ burstMs }) => burstMs),
      ['at most', 1],
    ),
    {
      measure: 'Redis memory for each of those jobs',
      unit: 'B',
      ours: figureOf([bytesEach]),
      target: ['at most', 250],
    },
  ];
}

/** Each has been told, and has a reminder that is a day away. */
export async function openIncidents(lab: Lab): Promise<Row[]> {
  const channels = createChannels(lab);
  const service = await openService(lab, channels);
  await service.startWorker();
  async function idleShare(): Promise<number[]> {
    await lab.redis.settled();
    const [processes, watchMs] = [[lab.redis.child, ...service.workers], lab.scaled(20_000)];
    const before = cpuMs(processes);
    await sleep(watchMs);
    return [(100 * (cpuMs(processes) - before)) / watchMs];
  }
  const [withNone, bytesBefore, count] = [await idleShare(), await lab.redis.dataBytes(), lab.scaled(JOBS)];
  const failures = Array.from({ length: count }, (_, id) => {
    const { job, run } = sampleEvent({ job: { id } });
    return {
      job,
      run,
      notify: [{ channel: channels[id % channels.length]?.id, repeat_every_seconds: 86_400 }],
    };
  });
  const startedAt = clock();
  await addEntries(lab, textsOf(partsOf(failures)));
  await allRead(lab, service);
  await lab.processes.until('all to be told and reviewed', async () => {
    const due = await lab.redis.client.zcount('{cronengine}:incidents:due', 0, Date.now());
    return due === 0 && (await service.notifier.overview()).pending === 0;
  });
  const rate = (count * 1000) / (clock() - startedAt);
  const bytesEach = ((await lab.redis.dataBytes()) - bytesBefore) / count;
  return [
    { measure: 'failed runs read and told', unit: '/s', ours: figureOf([rate]) },
    { measure: 'Redis memory for each, its delivery included', unit: 'B', ours: figureOf([bytesEach]) },
    compare(
      'share of a core at rest with 100,000 open incidents, against none',
      '%',
      await idleShare(),
      withNone,
    ),
  ];
}
