import { Queue } from 'bullmq';
import { z } from 'zod';
import type { Store } from '../connection.js';
import { defineScript } from '../script.js';

export const INBOX_QUEUE = 'inbox';
export const DELIVERIES_QUEUE = 'deliveries';

export interface Queues {
  inbox: Queue<unknown>;
  deliveries: Queue<unknown>;
}

function openQueue(name: string, { redis, prefix }: Store): Queue<unknown> {
  // With these a queue sends nothing when it opens, so it neither hangs nor breaks while Redis is away.
  const options = { skipWaitingForReady: true, skipVersionCheck: true, skipMetasUpdate: true };
  const queue = new Queue<unknown>(name, { connection: redis, prefix, ...options });
  // The connection reports its own errors.
  return queue.on('error', () => undefined);
}

/** Both queues, on the store's connection. They end with it. */
export function openQueues(store: Store): Queues {
  return { inbox: openQueue(INBOX_QUEUE, store), deliveries: openQueue(DELIVERIES_QUEUE, store) };
}

const resumeScript = defineScript<{ queue: keyof Queues }, boolean>('redis/queues/resume', z.boolean());

/** Unlike BullMQ's own, it keeps the order of jobs that an older BullMQ has added meanwhile. */
export async function resumeQueue(store: Store, queue: keyof Queues): Promise<void> {
  // The queue may be what has filled Redis.
  while (!(await resumeScript({ ...store, mayOverfill: true }, { queue })));
}
