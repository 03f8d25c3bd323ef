import { z } from 'zod';
import { isIncidentType } from '../contract/event.js';
import { deliverySchema, readDeliveries, type Delivery } from '../deliveries/history.js';
import { acceptedAt, placementOf } from '../deliveries/job.js';
import { findDeliveries } from '../deliveries/search.js';
import { MOST_SENT_SINGLY } from '../gate/gather.js';
import { replayScript } from '../gate/replay.js';
import { NotifyError } from '../runtime/errors.js';
import type { Scope } from '../runtime/names.js';
import type { Context } from './context.js';
import {
  deliveryQuerySchema,
  parseRequest,
  replayFilterSchema,
  type DeliveryQuery,
  type Page,
  type ReplayFilter,
} from './requests.js';
import { countTest } from './test-send.js';

const BATCH_SIZE = 100;
const SUPERSEDED =
  'A later failure or recovery of this job has overtaken this one, so it may mislead its reader.';

export const replayedSchema = deliverySchema.extend({ warning: z.string().nullable() });
export type ReplayedDelivery = z.infer<typeof replayedSchema>;

export const replaySummarySchema = z.object({
  replayed: z.int().describe('In a dry run, how many would be.'),
  superseded: z.int().describe('Skipped, as a later failure or recovery has overtaken them.'),
  dry_run: z.boolean(),
});
export type ReplaySummary = z.infer<typeof replaySummarySchema>;

export interface DeliveryOperations {
  list(query?: DeliveryQuery): Promise<Page<Delivery>>;
  /** Throws `not_found` for an id that is not, or no longer, in the history. */
  get(id: string): Promise<Delivery>;
  /** Sends a finished delivery again, with fresh attempts. Throws `still_pending` for one that is not finished. */
  replay(id: string): Promise<ReplayedDelivery>;
  /** Replays the failed deliveries that match, oldest first, apart from test sends and superseded ones. */
  replayMany(filter?: ReplayFilter, onProgress?: (soFar: ReplaySummary) => void): Promise<ReplaySummary>;
}

export function createDeliveryOperations(
  { store, use, replicated }: Context,
  scope: Scope,
): DeliveryOperations {
  async function read(id: string): Promise<Delivery> {
    const [delivery] = await readDeliveries(store, [id]);
    if (delivery !== undefined && (scope === undefined || delivery.tenant === scope)) return delivery;
    throw new NotifyError(
      'not_found',
      'There is no such delivery. It may be older than the history that is kept.',
    );
  }

  function replayAll(deliveries: Delivery[], skipsSuperseded: boolean, isDryRun: boolean): Promise<string[]> {
    const placed = deliveries.map(({ id, tenant, channel_id, event, superseded }) => ({
      id,
      isSuperseded: superseded,
      ...placementOf({ tenant, channel: channel_id ?? '', event }),
    }));
    const replay = (): Promise<string[]> =>
      replayScript(store, {
        deliveries: placed,
        skipsSuperseded,
        isDryRun,
        mostSentSingly: MOST_SENT_SINGLY,
      });
    return isDryRun ? replay() : replicated(replay);
  }

  /** Only failed deliveries are marked when a later one arrives. For the rest, the history tells. */
  async function isSuperseded({ id, tenant, channel_id, event, superseded }: Delivery): Promise<boolean> {
    if (superseded || !isIncidentType(event.type)) return superseded;
    const later = {
      tenant,
      channel: channel_id ?? '',
      job: event.job.id,
      state: 'delivered',
      since: acceptedAt(id),
    } as const;
    for await (const batch of findDeliveries(store, later, { batchSize: BATCH_SIZE })) {
      if (batch.some((other) => other.id > id && isIncidentType(other.event.type))) return true;
    }
    return false;
  }

  return {
    async list(query = {}) {
      const { cursor, limit, ...filter } = parseRequest(deliveryQuerySchema, query);
      return use(async () => {
        const found: Delivery[] = [];
        for await (const batch of findDeliveries(
          store,
          { ...filter, tenant: scope },
          { cursor, batchSize: limit + 1 },
        )) {
          if (found.push(...batch) > limit) break;
        }
        const items = found.slice(0, limit);
        return { items, next_cursor: found.length > limit ? (items.at(-1)?.id ?? null) : null };
      });
    },

    get: (id) => use(() => read(id)),

    replay: (id) =>
      use(async () => {
        const delivery = await read(id);
        if (delivery.test) await countTest(store, delivery.tenant, delivery.channel_id ?? '');
        const superseded = await isSuperseded(delivery);
        const [result] = await replayAll([{ ...delivery, superseded }], false, false);
        if (result === 'unfinished') {
          throw new NotifyError(
            'still_pending',
            'The delivery is still pending, and will be tried without a replay.',
          );
        }
        return { ...(await read(id)), warning: superseded || result === 'replayedLate' ? SUPERSEDED : null };
      }),

    async replayMany(given = {}, onProgress) {
      const { reason, dry_run, ...filter } = parseRequest(replayFilterSchema, given);
      return use(async () => {
        const summary = { replayed: 0, superseded: 0, dry_run };
        const walk = { isOldestFirst: true, batchSize: BATCH_SIZE };
        for await (const batch of findDeliveries(
          store,
          { ...filter, tenant: scope, state: 'failed' },
          walk,
        )) {
          const wanted = batch.filter(
            (each) => !each.test && (reason === undefined || each.reason?.code === reason),
          );
          // One whose record could not be read was not in its order, and so was never marked.
          for (const each of wanted)
            if (each.reason?.code === 'internal_error') each.superseded = await isSuperseded(each);
          for (const result of await replayAll(wanted, true, dry_run)) {
            if (result === 'replayed' || result === 'superseded') summary[result]++;
          }
          onProgress?.({ ...summary });
        }
        return summary;
      });
    },
  };
}
