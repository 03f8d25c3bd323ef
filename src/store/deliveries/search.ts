import { z } from 'zod';
import { nameIn, type Scope } from '../../base/names.js';
import type { Store } from '../../redis/connection.js';
import { defineScript, luaList } from '../../redis/script.js';
import { readDeliveries, type RecordedDelivery } from './history.js';
import type { DeliveryState } from './job.js';

export interface HistoryFilter {
  /** Without it, every tenant's match, but an id below means the one with no tenant. */
  tenant?: Scope;
  channel?: string | undefined;
  job?: number | undefined;
  event?: string | undefined;
  state?: DeliveryState | undefined;
  /** Both are times of acceptance in milliseconds, and both are included. */
  since?: number | undefined;
  until?: number | undefined;
}

interface Search {
  terms: Record<string, string | undefined>;
  state: DeliveryState | undefined;
  since: number | undefined;
  until: number | undefined;
  cursor: string | undefined;
  isOldestFirst: boolean;
  limit: number;
}

const searchScript = defineScript<Search, { ids: string[]; reached?: string | undefined }>(
  'store/deliveries/search',
  z.object({ ids: luaList(z.string()), reached: z.string().optional() }),
);

interface Walk {
  /** Start past this delivery. */
  cursor?: string | undefined;
  isOldestFirst?: boolean;
  batchSize: number;
}

/** The ids that the index has for a filter, a batch at a time. A delivery's state may have changed since. */
export async function* findIds(
  store: Store,
  filter: HistoryFilter,
  { cursor, isOldestFirst = false, batchSize }: Walk,
): AsyncGenerator<string[]> {
  const { tenant, state, since, until } = filter;
  const [channel, event, job] = [filter.channel, filter.event, filter.job].map((id) =>
    id === undefined ? id : nameIn(tenant, id),
  );
  const search: Search = {
    terms: { tenant, channel, event, job },
    state,
    since,
    until,
    cursor,
    isOldestFirst,
    limit: batchSize,
  };
  do {
    const found = await searchScript(store, search);
    yield found.ids;
    search.cursor = found.reached;
  } while (search.cursor !== undefined);
}

/** The deliveries that match, a batch at a time. */
export async function* findDeliveries(
  store: Store,
  filter: HistoryFilter,
  walk: Walk,
): AsyncGenerator<RecordedDelivery[]> {
  const { tenant, event, state } = filter;
  // The index has only digests, and an event's id as a filter is any text.
  const isExact = (tenant ?? event) !== undefined;
  for await (const ids of findIds(store, filter, walk)) {
    yield (await readDeliveries(store, ids)).filter(
      (delivery) =>
        (state === undefined || delivery.state === state) && (!isExact || delivery.tenant === tenant),
    );
  }
}
