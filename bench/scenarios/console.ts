import { randomBytes } from 'node:crypto';
import { startAdmin } from '../../src/admin/server.js';
import { createLogger } from '../../src/base/logger.js';
import { loadSettings } from '../../src/base/settings.js';
import { openService, type Service } from '../contenders/service.js';
import { interleave, type Lab, type Trial } from '../harness/lab.js';
import { compare, type Row } from '../harness/report.js';
import { clock, figureOf, median } from '../harness/statistics.js';
import { createBatch, createChannels, partsOf } from '../harness/workload.js';

const CHANNELS_PER_TENANT = 20;
const LOADS_PER_ROUND = 9;
const SEARCH = 'a search through every tenant';

/** By page: its path, and a text that shows that it found what it should. */
type Pages = Record<string, [path: string, proof: string]>;

/** Two deliveries for each channel. No worker runs, so all are pending, and each row also reads why it waits. */
async function fill(lab: Lab, { notifier }: Service, count: number): Promise<Pages> {
  const channels = createChannels(lab, count).map((channel, index) => ({
    ...channel,
    tenant: `customer-${Math.floor(index / CHANNELS_PER_TENANT)}`,
  }));
  const { notifications } = createBatch(channels, 2 * count);
  for (const part of partsOf(notifications)) {
    const receipts = await notifier.enqueue(
      part.map(({ event, channel: { tenant, ...definition } }) => ({
        tenant,
        event,
        channels: [definition],
      })),
    );
    if (receipts.some(({ status }) => status !== 'queued')) throw new Error('A message was not queued.');
  }
  const [oldest] = notifications;
  if (oldest === undefined) throw new Error('The fleet is empty.');
  const [tenant, channel, { id, job }] = ['tenant=customer-0', oldest.channel.id, oldest.event];
  return {
    'the overview': ['', 'For a worker'],
    'the deliveries': ['/deliveries', 'Next page'],
    "a tenant's pending deliveries": [`/deliveries?${tenant}&state=pending`, job.name],
    'the channels': ['/channels', 'Next page'],
    'the tenants by backlog': ['/tenants?sort=backlog', 'Next page'],
    'a channel': [`/channel?${tenant}&id=${channel}`, job.name],
    'a cron job': [`/job?${tenant}&id=${job.id}`, id],
    [SEARCH]: [`/search?id=${id}`, job.name],
  };
}

/** Starts a console, and gives a way to time its pages: the median of a few loads of each. */
export async function timePages(lab: Lab, prefix: string, pages: Pages): Promise<Trial<Map<string, number>>> {
  const token = randomBytes(24).toString('hex');
  const variables = {
    ...lab.environment,
    NOTIFY_PREFIX: prefix,
    NOTIFY_ADMIN_TOKEN: token,
    NOTIFY_ADMIN_PORT: '0',
  };
  const admin = await startAdmin(loadSettings(variables), createLogger('error'));
  lab.onEnd(() => admin.stop());

  async function load(path: string, proof: string): Promise<number> {
    const start = clock();
    const response = await fetch(`${admin.url}/console${path}`, {
      headers: { authorization: `Bearer ${token}` },
    });
    const isRight = (await response.text()).includes(proof);
    if (!response.ok || !isRight) throw new Error(`/console${path} did not show "${proof}".`);
    return clock() - start;
  }

  return async () => {
    await lab.redis.settled();
    const medians = new Map<string, number>();
    for (const [name, [path, proof]] of Object.entries(pages)) {
      const durations: number[] = [];
      while (durations.length < LOADS_PER_ROUND) durations.push(await load(path, proof));
      medians.set(name, median(durations));
    }
    return medians;
  };
}

async function consoleWith(lab: Lab, channels: number): Promise<Trial<Map<string, number>>> {
  const prefix = `{channels-${channels}}`;
  // Enough for every list to fill its page, also in a trial run.
  const pages = await fill(lab, await openService(lab, [], prefix), Math.max(lab.scaled(channels), 1200));
  return timePages(lab, prefix, pages);
}

export async function consolePages(lab: Lab): Promise<Row[]> {
  const [large = [], small = []] = await interleave(lab, [
    await consoleWith(lab, 100_000),
    await consoleWith(lab, 2000),
  ]);
  return [...(large[0]?.keys() ?? [])].map((name) => {
    const timesIn = (rounds: Map<string, number>[]): number[] =>
      rounds.map((round) => round.get(name) ?? NaN);
    // No index spans tenants, so a search grows with their number.
    if (name === SEARCH)
      return { measure: `console: ${name}, of 5,000`, unit: 'ms', ours: figureOf(timesIn(large)) };
    return compare(`console: ${name}, 100,000 channels against 2,000`, 'ms', timesIn(large), timesIn(small), [
      'at most',
      1.5,
    ]);
  });
}
