import { setTimeout as sleep } from 'node:timers/promises';
import { startAlertmanager } from '../contenders/alertmanager.js';
import { startPeer } from '../contenders/peer.js';
import { openService } from '../contenders/service.js';
import { cpuRows, drain, draining, ratesOf, type Contender, type Drained } from '../harness/drain.js';
import { interleave, type Lab, type Trial } from '../harness/lab.js';
import { ALERTMANAGER, versionOf } from '../harness/machine.js';
import { compare, type Row } from '../harness/report.js';
import { figureOf, type Figure } from '../harness/statistics.js';
import { createBatch, createChannels, ofTenant, type Webhook } from '../harness/workload.js';

// The safe recipe finishes in waves of its 256 slots. The steady part of this many is four whole waves.
const SAFE_COUNT = 1280;

const IDLE_WATCH_MS = 20_000;

const ofTheirOwnTenants = (channels: Webhook[]): Webhook[] =>
  channels.map((channel) => ({ ...channel, tenant: `customer-${channel.id}` }));

const redisCostsOf = (rounds: readonly Drained[] = []): number[] =>
  rounds.map(({ redisMicroseconds }) => redisMicroseconds);

/** Three loads of ours, each over 200 channels, beside the three BullMQ workers. */
export async function core(lab: Lab): Promise<Row[]> {
  const loads = [
    createChannels(lab),
    ofTheirOwnTenants(createChannels(lab)),
    ofTenant('one', createChannels(lab)),
  ];
  const [channels = []] = loads;
  const service = await openService(lab, loads.flat());
  await service.startWorker();
  const [plain, spread, burst, idle, usual, safe] = await interleave(lab, [
    ...loads.map((load) => draining(lab, service, load, 8000)),
    draining(lab, await startPeer(lab, 'idle'), channels, 8000),
    draining(lab, await startPeer(lab, 'usual'), channels, 2560),
    draining(lab, await startPeer(lab, 'safe'), channels, SAFE_COUNT, 300),
  ]);
  const against = (peer: string, rounds: Drained[] | undefined, least: number): Row =>
    compare(`deliveries, against ${peer}`, '/s', ratesOf(spread), ratesOf(rounds), ['at least', least]);
  const redisCost = (load: string, rounds: Drained[] | undefined): Row =>
    compare(`Redis CPU with ${load}, against that worker`, 'µs', redisCostsOf(rounds), redisCostsOf(idle), [
      'at most',
      1.2,
    ]);
  return [
    against('a BullMQ worker that does nothing', idle, 0.4),
    redisCost('200 tenants', spread),
    redisCost('no tenants', plain),
    redisCost("one tenant's burst", burst),
    against('the usual recipe', usual, 3),
    against('the safe recipe', safe, 25),
    compare('deliveries with no tenants, against 200', '/s', ratesOf(plain), ratesOf(spread)),
    compare("one tenant's burst, against 200 tenants", '/s', ratesOf(burst), ratesOf(spread), [
      'at least',
      0.8,
    ]),
    ...cpuRows('delivery', spread),
  ];
}

/** Counts the commands inside scripts too. The worker has delivered before, so its upkeep has something to look at. */
export async function idleWorker(lab: Lab): Promise<Row[]> {
  const channels = ofTheirOwnTenants(createChannels(lab));
  const service = await openService(lab, channels);
  await service.startWorker();
  await draining(lab, service, channels, 2000)(true);
  await lab.redis.client.config('RESETSTAT');
  const watchMs = lab.scaled(IDLE_WATCH_MS);
  await sleep(watchMs);
  const commands = Number(/total_commands_processed:(\d+)/.exec(await lab.redis.client.info('stats'))?.[1]);
  const ours = figureOf([(commands * 1000) / watchMs]);
  return [{ measure: 'Redis commands from an idle worker', unit: '/s', ours, target: ['at most', 30] }];
}

/** The same backlog for one, two and four workers. Redis's share of a core says how near it is to being the limit. */
export async function workers(lab: Lab): Promise<Row[]> {
  const channels = createChannels(lab);
  const service = await openService(lab, channels);
  const rows: Row[] = [];
  for (const count of [1, 2, 4]) {
    while (service.workers.length < count) await service.startWorker();
    const [rounds = []] = await interleave(lab, [draining(lab, service, channels, 8000, 3000 * count)]);
    const figure = (of: (round: Drained) => number): Figure => figureOf(rounds.map(of));
    rows.push(
      {
        measure: `deliveries with ${count} ${count === 1 ? 'worker' : 'workers'}`,
        unit: '/s',
        ours: figure(({ rate }) => rate),
      },
      ...cpuRows('delivery', rounds),
      {
        measure: "Redis's share of a core",
        unit: '%',
        ours: figure(({ overallRate, redisMicroseconds }) => (overallRate * redisMicroseconds) / 1e4),
      },
    );
  }
  return rows;
}

export async function alertmanager(lab: Lab): Promise<Row[]> {
  const measure = 'deliveries, against Alertmanager';
  if (versionOf(ALERTMANAGER) === undefined) {
    console.log(`Skipped: ${ALERTMANAGER} is not on the PATH. Debian's package has that name.`);
    return [{ measure, absence: 'skipped' }];
  }
  const channels = ofTheirOwnTenants(createChannels(lab));
  const service = await openService(lab, channels);
  await service.startWorker();
  const [ours, peer] = await interleave(lab, [
    draining(lab, service, channels, 10_000, 4000),
    draining(lab, await startAlertmanager(lab), channels, 10_000, 4000),
  ]);
  return [compare(measure, '/s', ratesOf(ours), ratesOf(peer), ['at least', 0.75])];
}

/** The 5,000 hosts are shared out over the rounds. None is used twice, so no TLS session can be resumed. */
export async function hosts(lab: Lab): Promise<Row[]> {
  const perRound = lab.scaled(Math.max(SAFE_COUNT, 5000 / lab.rounds));
  const service = await openService(lab, []);
  await service.startWorker();

  function overNewHosts(contender: Contender): Trial<Drained> {
    return async (isWarmUp) => {
      const channels = createChannels(lab, isWarmUp ? lab.scaled(600) : perRound);
      if (contender === service) await service.store(channels);
      const drained = await drain(lab, contender, createBatch(channels, channels.length), isWarmUp);
      const { fullHandshakes } = await lab.receiver.tally();
      if (fullHandshakes >= channels.length) return drained;
      throw new Error(`${channels.length} new hosts took only ${fullHandshakes} full handshakes.`);
    };
  }

  const [ours, safe] = await interleave(lab, [service, await startPeer(lab, 'safe')].map(overNewHosts));
  const measure = 'deliveries to new hosts, against the safe recipe';
  return [
    compare(measure, '/s', ratesOf(ours), ratesOf(safe), ['at least', 1]),
    ...cpuRows('delivery to a new host', ours),
  ];
}

export async function backlog(lab: Lab): Promise<Row[]> {
  const channels = createChannels(lab);
  const service = await openService(lab, channels);
  await service.startWorker();
  const rounds = await interleave(lab, [
    draining(lab, service, channels, 20_000, 2000),
    draining(lab, service, channels, 2000),
  ]);
  const [long = [], short = []] = rounds.map((each) => ratesOf(each).map((rate) => 1e6 / rate));
  return [compare('time per delivery, with ten times the backlog', 'µs', long, short, ['at most', 1.2])];
}
