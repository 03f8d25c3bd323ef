import { sampleEvent } from '../../test/support/events.js';
import { openService } from '../contenders/service.js';
import { interleave, type Lab } from '../harness/lab.js';
import type { Row } from '../harness/report.js';
import { figureOf } from '../harness/statistics.js';
import { createChannels, partsOf } from '../harness/workload.js';
import { longestDuring } from './blocking.js';
import { timePages } from './console.js';

const [JOBS, JOBS_PER_TENANT, CHANNELS_PER_TENANT] = [100_000, 20, 2];
const PREFIX = '{search}';
const NAMES = [
  'Nightly invoice sync',
  'Warm the cache',
  'Datenbank prüfen',
  'Резервная копия',
  'Send the newsletter',
];

/** Each tenant has 20 healthy jobs and two named channels. The rare name is in the tenant that is looked at last. */
export async function search(lab: Lab): Promise<Row[]> {
  const { notifier } = await openService(lab, [], PREFIX);
  const count = lab.scaled(JOBS);
  const channels = createChannels(lab, CHANNELS_PER_TENANT * Math.ceil(count / JOBS_PER_TENANT));
  const definitions = channels.map((channel, index) => ({
    tenant: `customer-${Math.floor(index / CHANNELS_PER_TENANT)}`,
    action: 'put_channel',
    channel: { ...channel, name: `On call ${index}` },
  }));
  const reports = Array.from({ length: count }, (_, id) => {
    const { tenant, channel } = definitions[Math.floor(id / JOBS_PER_TENANT) * CHANNELS_PER_TENANT] ?? {};
    const name = id === count - 1 ? 'Quarterly Überweisung' : `${NAMES[id % NAMES.length] ?? ''} ${id}`;
    const { job, run } = sampleEvent({ type: 'job.run.succeeded', job: { id, name } });
    return { tenant, job, run, notify: [{ channel: channel?.id }] };
  });
  for (const part of partsOf(definitions)) await notifier.enqueue(part);
  const bytesBefore = await lab.redis.dataBytes();
  for (const part of partsOf(reports)) await notifier.enqueue(part);
  const bytesEach = ((await lab.redis.dataBytes()) - bytesBefore) / count;

  const trial = await timePages(lab, PREFIX, {
    'a name that one job has': ['/search?id=überweis', 'It is healthy'],
    'a name that none has': ['/search?id=nowhere', 'Nothing has this'],
    'a name that a fifth have': ['/search?id=invoice', 'More cron jobs'],
    'digits that are in an id, names and every date': ['/search?id=2026', 'cron job'],
  });
  const [rounds = []] = await interleave(lab, [trial]);
  const rows = [...(rounds[0]?.keys() ?? [])].map((name): Row => ({
    measure: `searching 100,000 jobs of 5,000 tenants for ${name}`,
    unit: 'ms',
    ours: figureOf(rounds.map((round) => round.get(name) ?? NaN)),
    target: ['at most', 300],
  }));
  return [
    ...rows,
    {
      measure: 'Redis memory for each job, two in five with a name that is not ASCII',
      unit: 'B',
      ours: figureOf([bytesEach]),
      target: ['at most', 250],
    },
    await longestDuring(lab, 'in those searches', async () => {
      await trial(false);
    }),
  ];
}
