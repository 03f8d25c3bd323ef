import type { Scope } from '../base/names.js';
import type { Page } from '../base/page.js';
import { readFleetStatus } from '../dispatch/fleet.js';
import { withWaits } from '../dispatch/waits.js';
import type { Delivery } from '../store/deliveries/history.js';
import { findDeliveries } from '../store/deliveries/search.js';
import { listLatestNotices, type Notice } from '../store/notices/notices.js';
import type { Context } from './context.js';
import { countCustomers } from './customers.js';
import { exists, findId, type Findings, type IdSearch, type Thing } from './find.js';
import { readHindrances } from './hindrances.js';
import { nowScript } from './once.js';
import { noticeQuerySchema, pageQuerySchema, parseRequest } from './requests.js';
import { parseTenant } from './tenants.js';

/** Why no delivery moves at all, if that is so. */
export type Standstill = 'paused' | 'no_worker' | undefined;

/** Reads that a person needs and a program does not. */
export interface Lookups {
  /** The channels, cron jobs and events that have this id, whoever's they are. */
  find(search: IdSearch): Promise<Findings>;
  exists(thing: Thing): Promise<boolean>;
  /** Newest first. */
  latestNotices(tenant: Scope, cursor?: string): Promise<Page<Notice>>;
  /** Oldest first. */
  longestPending(filter: { tenant: Scope; channel?: string }, count: number): Promise<Delivery[]>;
  hindrances(): ReturnType<typeof readHindrances>;
  standstill(): Promise<Standstill>;
  customers(): ReturnType<typeof countCustomers>;
  /** The moment at which a page is shown, for `actOnce`. */
  now(): Promise<string>;
}

export function createLookups(context: Context): Lookups {
  const { store, use } = context;
  return {
    async find(search) {
      parseRequest(pageQuerySchema, { cursor: search.cursor });
      return use(() => findId(store, search));
    },

    exists: (thing) => use(() => exists(store, thing)),

    async latestNotices(given, cursor) {
      const tenant = given === undefined ? given : parseTenant(given);
      const after = parseRequest(noticeQuerySchema.shape.after, cursor, 'cursor') ?? undefined;
      const { limit } = noticeQuerySchema.parse({});
      return use(() => listLatestNotices(store, { tenant, after, limit }));
    },

    longestPending: (filter, count) =>
      use(async () => {
        const [walk, found] = [{ isOldestFirst: true, batchSize: count }, new Array<Delivery>()];
        for await (const batch of findDeliveries(store, { ...filter, state: 'pending' }, walk))
          if (found.push(...(await withWaits(store, batch))) >= count) break;
        return found.slice(0, count);
      }),

    hindrances: () => use(() => readHindrances(store)),

    async standstill() {
      const { workers, deliveries } = await use(() => readFleetStatus(context));
      if (deliveries.isPaused) return 'paused';
      return workers === 0 ? 'no_worker' : undefined;
    },

    customers: () => use(async () => countCustomers(store, await readFleetStatus(context))),
    now: () => use(() => nowScript(store, {})),
  };
}
