import { z } from 'zod';
import type { Settings } from '../base/settings.js';
import type { Store } from '../redis/connection.js';
import { defineScript, luaList } from '../redis/script.js';
import { limitsOf } from './turn.js';

export interface Fleet {
  store: Store;
  settings: Settings;
}

const queueSchema = z.object({
  /** Jobs that are being worked on or could be now. Those that a limit or a backoff holds are left out. */
  backlog: z.number(),
  active: z.number(),
  /** How long the first in line has waited for a worker. */
  oldestWaitingMs: z.number(),
  failed: z.number(),
  isPaused: z.boolean(),
});

export const workerSchema = z.object({
  name: z.string(),
  /** Of the keys that seal stored channels. */
  missingKeyIds: luaList(z.string()),
  isWorking: z.boolean(),
});

const statusSchema = z
  .object({
    workers: luaList(workerSchema),
    inbox: queueSchema,
    deliveries: queueSchema,
    pendingDeliveries: z.number(),
    oldestPending: z.object({ id: z.string(), since: z.number(), ageMs: z.number() }).optional(),
    untoldIncidents: z.number(),
    reports: z.number(),
    reportedAt: z.number().optional(),
    /** Those that have lately had an event refused as `backlog_full`. */
    fullChannels: z.object({ count: z.number(), someIds: luaList(z.string()) }),
    invalidRequests: z.record(z.string(), z.number()),
    /** How long a test send may wait for its turn. */
    testWaitMs: z.number(),
  })
  .transform(({ workers, ...status }) => ({
    ...status,
    workers: workers.filter(({ isWorking }) => isWorking).length,
    workersLackingKeys: workers.filter(({ missingKeyIds }) => missingKeyIds.length > 0),
  }));

export type FleetStatus = z.infer<typeof statusSchema>;

const statusScript = defineScript<object, FleetStatus>('dispatch/fleet-status', statusSchema);

/** The state of the whole deployment, the same from any process. */
export function readFleetStatus({ store, settings }: Fleet): Promise<FleetStatus> {
  return statusScript(store, limitsOf(settings));
}
