import type { WebhookEvent } from '../contract/event.js';
import type { DeliveryData } from '../store/deliveries/job.js';
import { findDeliveries } from '../store/deliveries/search.js';
import type { Complain } from '../base/logger.js';
import type { Store } from '../redis/connection.js';

const BATCH_SIZE = 20;
const MOST_BATCHES = 5;

/** The failure that a recovery's channel last got in a message of its own, if the recent history has it. */
export async function findAlert(
  { store, complain }: { store: Store; complain: Complain },
  id: string,
  { tenant, channel, event: { job } }: DeliveryData,
): Promise<WebhookEvent | undefined> {
  const batches = findDeliveries(
    store,
    { tenant, channel, job: job.id },
    { cursor: id, batchSize: BATCH_SIZE },
  );
  let read = 0;
  try {
    for await (const batch of batches) {
      for (const { event, state, digest_id } of batch) {
        if (event.type === 'job.recovered') return undefined;
        if (event.type === 'job.failed' && state === 'delivered' && digest_id === null) return event;
      }
      if (++read === MOST_BATCHES) break;
    }
  } catch (error) {
    complain('a recovery goes without a reference to its failure', error);
  }
  return undefined;
}
