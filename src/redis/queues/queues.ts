import { z } from 'zod';
import type { Store } from '../connection.js';
import { defineScript } from '../script.js';

export const INBOX_QUEUE = 'inbox';
export const DELIVERIES_QUEUE = 'deliveries';

type QueueName = typeof INBOX_QUEUE | typeof DELIVERIES_QUEUE;

const resumeScript = defineScript<{ queue: QueueName }, boolean>('redis/queues/resume', z.boolean());

/** Unlike BullMQ's own, it keeps the order of jobs that an older BullMQ has added meanwhile. */
export async function resumeQueue(store: Store, queue: QueueName): Promise<void> {
  // The queue may be what has filled Redis.
  while (!(await resumeScript({ ...store, mayOverfill: true }, { queue })));
}
