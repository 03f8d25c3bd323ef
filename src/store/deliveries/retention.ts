import { z } from 'zod';
import type { Store } from '../../redis/connection.js';
import { defineScript } from '../../redis/script.js';
import type { Settings } from '../../base/settings.js';
import { DEDUPLICATION_MS } from './job.js';

type Retention = Pick<Settings, 'keepDeliveredHours' | 'keepDeliveredCount' | 'keepFailedHours'>;

const pruneScript = defineScript<Retention, boolean>('store/deliveries/prune', z.boolean());
const tidyScript = defineScript<{ keptMs: number }, number>('store/deliveries/tidy', z.number());

const mendCountsScript = defineScript<{ after: string }, { reached: string; hasMore: boolean }>(
  'store/deliveries/mend-counts',
  z.object({ reached: z.string(), hasMore: z.boolean() }),
);

/** Goes round the channels, a stretch at each call, and mends their pending counts. A call says whether to go on. */
export function createCountMender(store: Store): () => Promise<boolean> {
  let after = '0';
  return async () => {
    const { reached, hasMore } = await mendCountsScript(store, { after });
    after = reached;
    return hasMore;
  };
}

/** Removes some of the history that is past its age or count. Says whether there may be more. */
export function pruneHistory(store: Store, settings: Retention): Promise<boolean> {
  const { keepDeliveredHours, keepDeliveredCount, keepFailedHours } = settings;
  return pruneScript(store, { keepDeliveredHours, keepDeliveredCount, keepFailedHours });
}

/** Checks the next stretch of the index for entries with no job, and says how many it removed. */
export function tidyIndex(store: Store): Promise<number> {
  return tidyScript(store, { keptMs: DEDUPLICATION_MS });
}
