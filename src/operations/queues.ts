import { z } from 'zod';
import { expecting } from '../contract/fields.js';
import { DELIVERIES_QUEUE, INBOX_QUEUE, resumeQueue } from '../redis/queues/queues.js';
import type { Context } from './context.js';
import { readFleetStatus, type FleetStatus } from '../dispatch/fleet.js';
import { parseRequest } from './requests.js';

const names = [DELIVERIES_QUEUE, INBOX_QUEUE] as const;
export const queueNameSchema = z.enum(names, expecting(names.join(' or ')));

export const queueSchema = z.object({
  name: queueNameSchema,
  paused: z.boolean(),
  backlog: z.int().describe("Jobs that are being worked on or could be, and the stream's entries."),
  oldest_waiting_seconds: z.number().describe('How long the first in line has waited for a worker.'),
  failed: z.int().describe('Failed jobs that are still kept.'),
});

export type Queue = z.infer<typeof queueSchema>;

/** A name is `deliveries` or `inbox`. Any other throws `invalid_request`. */
export interface QueueOperations {
  list(): Promise<Queue[]>;
  /** What is under way finishes, and messages are still taken and kept. Pausing `inbox` also stops reading the stream. */
  pause(name: string): Promise<Queue>;
  resume(name: string): Promise<Queue>;
}

function queueIn(status: FleetStatus, name: Queue['name']): Queue {
  const { isPaused, backlog, oldestWaitingMs, failed } = status[name];
  return { name, paused: isPaused, backlog, oldest_waiting_seconds: oldestWaitingMs / 1000, failed };
}

export const queuesIn = (status: FleetStatus): Queue[] => names.map((name) => queueIn(status, name));

export function createQueueOperations(context: Context): QueueOperations {
  const { store, use, replicated } = context;

  async function pause(name: Queue['name']): Promise<void> {
    const queue = (await import('../redis/queues/open.js')).openQueue(name, store);
    await queue.pause().finally(() => queue.close());
  }

  async function change(given: string, action: 'pause' | 'resume'): Promise<Queue> {
    const name = parseRequest(queueNameSchema, given, 'name');
    return use(async () => {
      await replicated(() => (action === 'pause' ? pause(name) : resumeQueue(store, name)));
      return queueIn(await readFleetStatus(context), name);
    });
  }

  return {
    list: () => use(async () => queuesIn(await readFleetStatus(context))),
    pause: (name) => change(name, 'pause'),
    resume: (name) => change(name, 'resume'),
  };
}
