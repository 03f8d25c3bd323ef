import { z } from 'zod';
import type { Store } from '../../redis/connection.js';
import { defineScript } from '../../redis/script.js';
import type { Settings } from '../../base/settings.js';

type Retention = Pick<Settings, 'keepDeliveredHours' | 'keepDeliveredCount' | 'keepFailedHours'>;

const pruneScript = defineScript<Retention, boolean>('store/deliveries/prune', z.boolean());
const tidyScript = defineScript<object, number>('store/deliveries/tidy', z.number());

/** Removes some of the history that is past its age or count. Says whether there may be more. */
export function pruneHistory(store: Store, settings: Retention): Promise<boolean> {
  const { keepDeliveredHours, keepDeliveredCount, keepFailedHours } = settings;
  return pruneScript(store, { keepDeliveredHours, keepDeliveredCount, keepFailedHours });
}

/** Checks the next stretch of the index for entries with no job, and says how many it removed. */
export function tidyIndex(store: Store): Promise<number> {
  return tidyScript(store, {});
}
