import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client';
import { within } from '../base/deadline.js';
import type { ReasonCode } from '../base/errors.js';
import { PROBE_WAIT_MS } from './probes.js';
import { readRedisInfo } from '../redis/info.js';
import { readBacklog } from './backlog.js';
import { countCustomers } from './customers.js';
import { readShortages } from './shortages.js';
import { shortages } from '../egress/shortage.js';
import { readFleetStatus, type Fleet } from '../dispatch/fleet.js';
import { FormatError } from '../store/migrations/format.js';
import { readTotals } from './totals.js';

export const METRIC_PREFIX = 'cronengine_notify_';

const REFUSALS: readonly ReasonCode[] = [
  'invalid_message',
  'invalid_channel',
  'unknown_channel',
  'channel_disabled',
  'tenant_suspended',
  'blocked_destination',
  'backlog_full',
  'internal_error',
];

/** The metrics that workers and `admin` both serve. */
interface SharedMetrics {
  /** For a process to add metrics of its own to. */
  registry: Registry;
  countRefusal: (reason: ReasonCode) => void;
  contentType: string;
  metrics(): Promise<string>;
}

async function readFleetGauges(fleet: Fleet): Promise<Registry> {
  const [status, info] = await Promise.all([readFleetStatus(fleet), readRedisInfo(fleet.store)]);
  const waits = Object.entries((await readBacklog(fleet.store, status)).waiting);
  const customers = await countCustomers(fleet.store, status);
  const { channels } = await readTotals(fleet.store, undefined);
  const lacking = (await readShortages(fleet.store)).map(({ shortage }) => shortage);
  const registry = new Registry();
  function gauge(name: string, help: string, values: number | Record<string, number>, label = 'queue'): void {
    const labelNames = typeof values === 'number' ? [] : [label];
    const metric = new Gauge({ name: METRIC_PREFIX + name, help, labelNames, registers: [registry] });
    if (typeof values === 'number') metric.set(values);
    else for (const [key, value] of Object.entries(values)) metric.set({ [label]: key }, value);
  }
  const { inbox, deliveries } = status;
  gauge('backlog', "Jobs that are waiting, active or due, and in the inbox the stream's entries.", {
    inbox: inbox.backlog,
    deliveries: deliveries.backlog,
  });
  gauge('oldest_waiting_seconds', 'How long the first job in line has waited for a worker.', {
    inbox: inbox.oldestWaitingMs / 1000,
    deliveries: deliveries.oldestWaitingMs / 1000,
  });
  gauge('queue_paused', 'Whether the queue is paused.', {
    inbox: Number(inbox.isPaused),
    deliveries: Number(deliveries.isPaused),
  });
  gauge(
    'waiting_deliveries',
    'Pending deliveries that are not in flight, by why they wait.',
    Object.fromEntries(waits.map(([reason, { count }]) => [reason, count])),
    'reason',
  );
  gauge(
    'longest_wait_seconds',
    'The age of the oldest delivery that waits for this reason.',
    Object.fromEntries(waits.map(([reason, { longest_seconds }]) => [reason, longest_seconds])),
    'reason',
  );
  gauge('pending_deliveries', 'Unfinished deliveries, whatever they wait for.', status.pendingDeliveries);
  gauge(
    'untold_incidents',
    'Jobs that are down, whose alert is over 10 minutes old and has reached no channel.',
    status.untoldIncidents,
  );
  gauge('customers', 'Tenants, and channels that have none.', customers.all);
  gauge(
    'troubled_customers',
    'Customers with an untold incident, or a channel that is failing, gone or full.',
    customers.troubled,
  );
  gauge(
    'last_report_timestamp_seconds',
    'When a run report was last accepted, or 0.',
    (status.reportedAt ?? 0) / 1000,
  );
  const help = 'Run reports accepted by the whole fleet. Every process gives the same count.';
  new Counter({ name: `${METRIC_PREFIX}reports_total`, help, registers: [registry] }).inc(status.reports);
  gauge(
    'shortage',
    'Whether workers have met this shortage lately, or are still waiting it out.',
    Object.fromEntries(shortages.map((name) => [name, Number(lacking.includes(name))])),
    'shortage',
  );
  gauge('workers', 'Live workers.', status.workers);
  gauge('channels', 'Stored channels.', channels, 'status');
  gauge(
    'full_channels',
    'Channels whose every-run events were refused in the last five minutes.',
    status.fullChannels.count,
  );
  gauge(
    'invalid_requests',
    'Recent answers that count toward a ban by the provider.',
    status.invalidRequests,
    'type',
  );
  gauge('refused_inbox_messages', 'Refused inbox jobs that are still kept.', inbox.failed);
  if (info.usedBytes !== undefined) gauge('redis_memory_used_bytes', "Redis's used memory.", info.usedBytes);
  if (info.maxBytes !== undefined)
    gauge('redis_memory_max_bytes', "Redis's maxmemory, or 0 for no limit.", info.maxBytes);
  return registry;
}

export function createSharedMetrics(fleet: Fleet): SharedMetrics {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });
  const redisUp = new Gauge({ name: `${METRIC_PREFIX}redis_up`, help: 'Whether Redis answered.', registers });
  const refusals = new Counter({
    name: `${METRIC_PREFIX}refusals_total`,
    help: 'Messages and channels refused at intake.',
    labelNames: ['reason'],
    registers,
  });
  // A series that appears only with its first count shows no increase.
  for (const reason of REFUSALS) refusals.inc({ reason }, 0);

  return {
    registry,
    contentType: registry.contentType,
    countRefusal(reason) {
      refusals.inc({ reason });
    },
    async metrics() {
      // Redis is up if it has said that its data waits to be migrated.
      const withoutGauges = (error: unknown): Registry | undefined =>
        error instanceof FormatError ? new Registry() : undefined;
      const reading =
        fleet.store.redis.status === 'ready' ? readFleetGauges(fleet).catch(withoutGauges) : undefined;
      const gauges = await within(PROBE_WAIT_MS, Promise.resolve(reading), () => undefined);
      redisUp.set(gauges ? 1 : 0);
      return Registry.merge(gauges ? [registry, gauges] : [registry]).metrics();
    },
  };
}
