import { z } from 'zod';
import { channelStatuses } from '../store/channels/record.js';
import { defineScript } from '../redis/script.js';
import { backlogSchema, readBacklog } from './backlog.js';
import { readFleetStatus, type Fleet } from '../dispatch/fleet.js';
import { queueSchema, queuesIn } from './queues.js';
import { readTotals } from './totals.js';

const RECENT = { count: 60, stepMs: 60_000 };

const endings = { delivered: z.int(), failed: z.int() };

export const overviewSchema = z.object({
  workers: z.int(),
  queues: z.array(queueSchema),
  pending: z.int(),
  in_flight: z.int(),
  ...backlogSchema.shape,
  oldest_pending: z.object({ id: z.string(), since: z.string() }).nullable(),
  open_incidents: z.int(),
  untold_incidents: z
    .int()
    .describe('Jobs that are down, whose alert is over 10 minutes old and has reached no channel.'),
  last_report_at: z.string().nullable().describe('When a run report was last accepted.'),
  channels: z.record(z.enum(channelStatuses), z.int()),
  recent: z
    .array(z.object({ from: z.string(), ...endings }))
    .describe('Deliveries that ended in each of the last 60 minutes and are still kept, oldest first.'),
});

/** The whole deployment at a glance. */
export type Overview = z.infer<typeof overviewSchema>;

const timeOf = (milliseconds: number): string => new Date(milliseconds).toISOString();

const recentScript = defineScript<typeof RECENT, Overview['recent']>(
  'operations/recent-endings',
  z.array(z.object({ from: z.number().transform(timeOf), ...endings })),
);

export async function readOverview(fleet: Fleet): Promise<Overview> {
  const [status, totals, recent] = await Promise.all([
    readFleetStatus(fleet),
    readTotals(fleet.store, undefined),
    recentScript(fleet.store, RECENT),
  ]);
  const { oldestPending } = status;
  return {
    workers: status.workers,
    queues: queuesIn(status),
    pending: status.pendingDeliveries,
    in_flight: status.deliveries.active,
    ...(await readBacklog(fleet.store, status)),
    oldest_pending: oldestPending ? { id: oldestPending.id, since: timeOf(oldestPending.since) } : null,
    open_incidents: totals.open_incidents,
    untold_incidents: status.untoldIncidents,
    last_report_at: status.reportedAt === undefined ? null : timeOf(status.reportedAt),
    channels: totals.channels,
    recent,
  };
}
