import type { Queue } from 'bullmq';
import { z } from 'zod';
import { channelStatuses } from '../store/channels/record.js';
import { providerLimits } from '../providers/registry.js';
import type { Queues } from '../redis/queues/queues.js';
import type { Store } from '../redis/connection.js';
import { defineScript, luaList } from '../redis/script.js';

export interface Fleet {
  store: Store;
  queues: Queues;
}

interface QueueStatus {
  /** Jobs that are being worked on or could be now. Parked ones and future retries are left out. */
  backlog: number;
  active: number;
  /** How long the first in line has waited for a worker. */
  oldestWaitingMs: number;
  failed: number;
  isPaused: boolean;
}

const readySchema = z.object({ due: z.number(), oldestWaitingMs: z.number(), isPaused: z.boolean() });

const statusSchema = z.object({
  workers: z.number(),
  inbox: readySchema,
  deliveries: readySchema,
  pendingDeliveries: z.number(),
  oldestPending: z.object({ id: z.string(), since: z.number(), ageMs: z.number() }).optional(),
  openIncidents: z.number(),
  /** Those that have lately had an event refused as `backlog_full`. */
  fullChannels: z.object({ count: z.number(), someIds: luaList(z.string()) }),
  invalidRequests: z.record(z.string(), z.number()),
  channels: z.record(z.enum(channelStatuses), z.number()),
});

type Status = z.infer<typeof statusSchema>;
export type FleetStatus = Omit<Status, keyof Queues> & Record<keyof Queues, QueueStatus>;

const statusScript = defineScript<{ statuses: readonly string[]; providers: object }, Status>(
  'dispatch/fleet-status',
  statusSchema,
);

type Counts = Record<string, number | undefined>;

const countsOf = (queue: Queue<unknown>): Promise<Counts> =>
  queue.getJobCounts('wait', 'active', 'prioritized', 'failed');

function queueStatus({ due, oldestWaitingMs, isPaused }: Status['inbox'], counts: Counts): QueueStatus {
  const { wait = 0, active = 0, prioritized = 0, failed = 0 } = counts;
  return { backlog: wait + active + prioritized + due, active, oldestWaitingMs, failed, isPaused };
}

/** The state of the whole deployment, the same from any process. */
export async function readFleetStatus({ store, queues }: Fleet): Promise<FleetStatus> {
  const [status, inbox, deliveries] = await Promise.all([
    statusScript(store, { statuses: channelStatuses, providers: providerLimits }),
    countsOf(queues.inbox),
    countsOf(queues.deliveries),
  ]);
  return {
    ...status,
    inbox: queueStatus(status.inbox, inbox),
    deliveries: queueStatus(status.deliveries, deliveries),
  };
}
