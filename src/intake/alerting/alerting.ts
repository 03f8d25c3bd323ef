import { z } from 'zod';
import { nameIn, type Scope } from '../../base/names.js';
import { toSeconds } from '../../base/text.js';
import type { Store } from '../../redis/connection.js';
import { defineScript } from '../../redis/script.js';

const closeScript = defineScript<object, boolean>('intake/alerting/close', z.boolean());
const reviewScript = defineScript<object, boolean>('intake/alerting/review', z.boolean());

/** Says whether the job had an open incident. */
export function closeIncident(store: Store, tenant: Scope, job: number): Promise<boolean> {
  return closeScript(store, { tenant, job: nameIn(tenant, job), time: toSeconds(Date.now()) });
}

/** Sends some of what has come due with no run: reminders, fallbacks and second tries. Says whether there may be more. */
export function reviewIncidents(store: Store): Promise<boolean> {
  return reviewScript(store, { time: toSeconds(Date.now()) });
}
