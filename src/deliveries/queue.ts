import { Queue } from 'bullmq';
import { isIncidentType } from '../contract/event.js';
import { DELIVERIES_QUEUE, INBOX_QUEUE } from '../runtime/keys.js';
import type { Store } from '../runtime/redis.js';
import type { DeliveryData } from './job.js';

export interface Queues {
  inbox: Queue<unknown>;
  deliveries: Queue<DeliveryData>;
}

function openQueue<Data>(name: string, { redis, prefix }: Store): Queue<Data> {
  // With these a queue sends nothing when it opens, so it neither hangs nor breaks while Redis is away.
  const options = { skipWaitingForReady: true, skipVersionCheck: true, skipMetasUpdate: true };
  const queue = new Queue<Data>(name, { connection: redis, prefix, ...options });
  // The connection reports its own errors.
  return queue.on('error', () => undefined);
}

/** Both queues, on the store's connection. They end with it. */
export function openQueues(store: Store): Queues {
  return { inbox: openQueue(INBOX_QUEUE, store), deliveries: openQueue(DELIVERIES_QUEUE, store) };
}

export interface NewDelivery {
  id: string;
  data: DeliveryData;
}

/** BullMQ takes jobs with no priority first, so under a backlog tests go first, then incidents. */
function standingOf(data: DeliveryData): { lifo: true } | { priority: 1 } | undefined {
  if (data.isTest) return { lifo: true };
  return isIncidentType(data.event.type) ? undefined : { priority: 1 };
}

/** Adding an id that is already there changes nothing. Attempts and backoff are the worker's to set. */
export async function addDeliveries(
  queue: Queues['deliveries'],
  deliveries: readonly NewDelivery[],
): Promise<void> {
  if (deliveries.length === 0) return;
  await queue.addBulk(
    deliveries.map(({ id, data }) => ({
      name: data.event.type,
      data,
      opts: { jobId: id, ...standingOf(data) },
    })),
  );
}
