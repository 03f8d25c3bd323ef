import { z } from 'zod';
import { pageOf, type Page } from '../base/page.js';
import { isIncidentType } from '../contract/event.js';
import {
  deliverySchema,
  readDeliveries,
  type Delivery,
  type RecordedDelivery,
} from '../store/deliveries/history.js';
import { findDeliveries, findIds, type HistoryFilter } from '../store/deliveries/search.js';
import { limitsOf } from '../dispatch/turn.js';
import { REPLAY_WARNINGS, replayScript, warningCodeSchema } from '../dispatch/replay.js';
import { cancelScript, hastenScript, type SteeringResults } from '../dispatch/steering.js';
import { withWaits } from '../dispatch/waits.js';
import { NotifyError, type Reason } from '../base/errors.js';
import type { Scope } from '../base/names.js';
import type { Store } from '../redis/connection.js';
import type { Context } from './context.js';
import {
  deliveryQuerySchema,
  parseRequest,
  replayFilterSchema,
  replayOptionsSchema,
  type DeliveryQuery,
  type ReplayFilter,
  type ReplayOptions,
} from './requests.js';
import { countTest } from './test-limits.js';

const BATCH_SIZE = 100;
// For each script of a bulk change.
const [FOUND_AT_ONCE, COUNTED_AT_ONCE, CHANGED_AT_ONCE] = [1000, 250, 50];
const CANCELLED: Reason = { code: 'cancelled', message: 'It was cancelled while it waited.' };

export const replayedSchema = deliverySchema.extend({
  warning: z.string().nullable().describe('Why it may mislead its reader.'),
  warning_code: warningCodeSchema.nullable(),
});
export type ReplayedDelivery = z.infer<typeof replayedSchema>;

export const replaySummarySchema = z.object({
  replayed: z.int().describe('In a dry run, how many would be.'),
  superseded: z.int().describe('Skipped, as they would mislead their reader, or repeat a newer delivery.'),
  dry_run: z.boolean(),
});
export type ReplaySummary = z.infer<typeof replaySummarySchema>;

export const cancelSummarySchema = z.object({
  cancelled: z.int().describe('In a dry run, how many match.'),
  in_flight: z.int().describe('Being sent just then. They may arrive, and are cancelled if they do not.'),
  dry_run: z.boolean(),
});
export type CancelSummary = z.infer<typeof cancelSummarySchema>;

export interface DeliveryOperations {
  list(query?: DeliveryQuery): Promise<Page<Delivery>>;
  /** Throws `not_found` for an id that is not, or no longer, in the history. */
  get(id: string): Promise<Delivery>;
  /** Sends a finished delivery again, with fresh attempts. Throws `still_pending` for one that is not finished, and as its options say. */
  replay(id: string, options?: ReplayOptions): Promise<ReplayedDelivery>;
  /** Replays the failed deliveries that match, oldest first, apart from test sends and superseded ones. */
  replayMany(filter?: ReplayFilter, onProgress?: (soFar: ReplaySummary) => void): Promise<ReplaySummary>;
  /** Fails a pending delivery as `cancelled`. Throws `not_pending` for a finished one, and `in_flight` during its attempt or its channel's digest. */
  cancel(id: string): Promise<Delivery>;
  /** Cancels the pending deliveries that match, apart from test sends. `reason` is that of their latest attempt. */
  cancelMany(filter?: ReplayFilter, onProgress?: (soFar: CancelSummary) => void): Promise<CancelSummary>;
  /** Skips the rest of a pending delivery's backoff; its `waiting` says what still holds it. Throws `not_pending`. */
  send(id: string): Promise<Delivery>;
}

/** Only failed deliveries are marked when a later one arrives. For the rest, the history tells. */
async function isSuperseded(
  store: Store,
  { id, tenant, channel_id, event, superseded, accepted_at }: RecordedDelivery,
): Promise<boolean> {
  if (superseded || !isIncidentType(event.type)) return superseded;
  const later = {
    tenant,
    channel: channel_id ?? '',
    job: event.job.id,
    state: 'delivered',
    since: Date.parse(accepted_at),
  } as const;
  for await (const batch of findDeliveries(store, later, { batchSize: BATCH_SIZE })) {
    if (batch.some((other) => other.id > id && isIncidentType(other.event.type))) return true;
  }
  return false;
}

export function createDeliveryOperations(context: Context, scope: Scope): DeliveryOperations {
  const { store, settings, use, replicated } = context;
  const limits = limitsOf(settings);

  async function read(id: string): Promise<Delivery> {
    const [delivery] = await withWaits(store, await readDeliveries(store, [id]));
    if (delivery !== undefined && (scope === undefined || delivery.tenant === scope)) return delivery;
    throw new NotifyError(
      'not_found',
      'There is no such delivery. It may be older than the history that is kept.',
    );
  }

  function steer(id: string, change: () => Promise<SteeringResults>): Promise<Delivery> {
    return use(async () => {
      await read(id);
      const { finished, inFlight, inDigest } = await replicated(change);
      if (finished)
        throw new NotifyError('not_pending', 'The delivery has already been delivered, or has failed.');
      if (inFlight)
        throw new NotifyError('in_flight', 'The delivery is being sent now. Try again once that has ended.');
      if (inDigest)
        throw new NotifyError(
          'in_flight',
          'A digest that may cover the delivery is being sent now. Try again once that has ended.',
        );
      return read(id);
    });
  }

  const written = <Result>(isDryRun: boolean, work: () => Promise<Result>): Promise<Result> =>
    isDryRun ? work() : replicated(work);

  /** Offers the ids that match to `take`, which gives how many of the first it is done with. */
  async function changeAll(
    filter: HistoryFilter,
    { isDryRun, isOldestFirst }: { isDryRun: boolean; isOldestFirst: boolean },
    take: (ids: string[]) => Promise<number>,
  ): Promise<void> {
    const size = isDryRun ? COUNTED_AT_ONCE : CHANGED_AT_ONCE;
    for await (const ids of findIds(
      store,
      { ...filter, tenant: scope },
      { isOldestFirst, batchSize: FOUND_AT_ONCE },
    ))
      while (ids.length > 0) ids.splice(0, await written(isDryRun, () => take(ids.slice(0, size))));
  }

  return {
    async list(query = {}) {
      const { cursor, limit, ...filter } = parseRequest(deliveryQuerySchema, query);
      return use(async () => {
        const found: RecordedDelivery[] = [];
        for await (const batch of findDeliveries(
          store,
          { ...filter, tenant: scope },
          { cursor, batchSize: limit + 1 },
        )) {
          if (found.push(...batch) > limit) break;
        }
        const page = pageOf(found, limit, ({ id }) => id);
        return { ...page, items: await withWaits(store, page.items) };
      });
    },

    get: (id) => use(() => read(id)),
    cancel: (id) =>
      steer(id, async () => (await cancelScript(store, { ...limits, ids: [id], reason: CANCELLED })).results),

    async cancelMany(given = {}, onProgress) {
      const { reason, dry_run, as_of, ...filter } = parseRequest(replayFilterSchema, given);
      if (as_of !== undefined) filter.until = Math.min(as_of, filter.until ?? as_of);
      return use(async () => {
        const summary = { cancelled: 0, in_flight: 0, dry_run };
        const terms = { ...limits, reason: CANCELLED, isDryRun: dry_run, bulk: { reason } };
        // Newest first, so that no recovery gets its turn when the alert before it is cancelled.
        await changeAll(
          { ...filter, state: 'pending' },
          { isDryRun: dry_run, isOldestFirst: false },
          async (ids) => {
            const { count, results } = await cancelScript(store, { ...terms, ids });
            summary.cancelled += results.done ?? 0;
            summary.in_flight += (results.inFlight ?? 0) + (results.inDigest ?? 0);
            onProgress?.({ ...summary });
            return count;
          },
        );
        return summary;
      });
    },

    send: (id) => steer(id, async () => ({ [await hastenScript(store, { id })]: 1 })),

    async replay(id, options = {}) {
      const { dry_run, as_of, unless_misleading } = parseRequest(replayOptionsSchema, options);
      return use(async () => {
        const delivery = await read(id);
        if (delivery.test && !dry_run) await countTest(context, delivery.tenant, delivery.channel_id ?? '');
        const terms = {
          ids: [id],
          isSuperseded: await isSuperseded(store, delivery),
          isDryRun: dry_run,
          skipsMisleading: unless_misleading,
          asOf: as_of,
        };
        const { results, warning: warning_code = null } = await written(dry_run, () =>
          replayScript(store, terms),
        );
        const warning = warning_code && REPLAY_WARNINGS[warning_code];
        if (results.unfinished)
          throw new NotifyError(
            'still_pending',
            'The delivery is still pending, and will be tried without a replay.',
          );
        if (results.changed)
          throw new NotifyError(
            'state_changed',
            'The delivery has been replayed since it was shown, so it was not sent again.',
          );
        if (results.skipped) throw new NotifyError('would_mislead', `It was not replayed. ${warning ?? ''}`);
        return { ...(await read(id)), warning, warning_code };
      });
    },

    async replayMany(given = {}, onProgress) {
      const { reason, dry_run, as_of, ...filter } = parseRequest(replayFilterSchema, given);
      const terms = {
        isDryRun: dry_run,
        skipsMisleading: true,
        asOf: as_of,
        bulk: { reason, until: filter.until },
      };
      return use(async () => {
        const summary = { replayed: 0, superseded: 0, dry_run };
        let isFirstSuperseded: boolean | undefined;
        await changeAll(
          { ...filter, state: 'failed' },
          { isDryRun: dry_run, isOldestFirst: true },
          async (ids) => {
            const { count, results } = await replayScript(store, {
              ...terms,
              ids,
              isSuperseded: isFirstSuperseded,
            });
            const [inDoubt] = count === 0 ? await readDeliveries(store, ids.slice(0, 1)) : [];
            isFirstSuperseded = inDoubt && (await isSuperseded(store, inDoubt));
            summary.replayed += results.replayed ?? 0;
            summary.superseded += results.skipped ?? 0;
            onProgress?.({ ...summary });
            return count;
          },
        );
        return summary;
      });
    },
  };
}
