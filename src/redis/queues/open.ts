// Apart from the rest, as loading BullMQ would take a third of a command's time.
import { Queue } from 'bullmq';
import type { Store } from '../connection.js';
import { DELIVERIES_QUEUE, INBOX_QUEUE } from './queues.js';

export interface Queues {
  inbox: Queue<unknown>;
  deliveries: Queue<unknown>;
}

export function openQueue(name: string, { redis, prefix }: Store): Queue<unknown> {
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
