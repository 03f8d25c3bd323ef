import { z } from 'zod';
import { isIncidentType } from '../contract/event.js';
import {
  deliverySchema,
  readDeliveries,
  type Delivery,
  type RecordedDelivery,
} from '../store/deliveries/history.js';
import { placementOf, type Placement } from '../store/deliveries/job.js';
import { findDeliveries } from '../store/deliveries/search.js';
import { limitsOf } from '../dispatch/turn.js';
import {
  REPLAY_WARNINGS,
  replayScript,
  warningCodeSchema,
  type ReplayOutcome,
  type ReplayTerms,
} from '../dispatch/replay.js';
import { cancelScript, hastenScript, type SteeringResult } from '../dispatch/steering.js';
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
  type Page,
  type ReplayFilter,
  type ReplayOptions,
} from './requests.js';
import { countTest } from './test-limits.js';

const BATCH_SIZE = 100;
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

function placed({ id, tenant, channel_id, event, test }: RecordedDelivery): Placement & { id: string } {
  return { id, ...placementOf({ tenant, channel: channel_id ?? '', event, isTest: test || undefined }) };
}

const isWantedFor = (reason: string | undefined) => (delivery: RecordedDelivery) =>
  !delivery.test && (reason === undefined || delivery.reason?.code === reason);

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

  function steer(
    id: string,
    change: (delivery: Delivery) => Promise<SteeringResult | undefined>,
  ): Promise<Delivery> {
    return use(async () => {
      const delivery = await read(id);
      const result = await replicated(() => change(delivery));
      if (result === 'finished')
        throw new NotifyError('not_pending', 'The delivery has already been delivered, or has failed.');
      if (result === 'inFlight')
        throw new NotifyError('in_flight', 'The delivery is being sent now. Try again once that has ended.');
      if (result === 'inDigest')
        throw new NotifyError(
          'in_flight',
          'A digest that may cover the delivery is being sent now. Try again once that has ended.',
        );
      return read(id);
    });
  }

  function replayAll(given: RecordedDelivery[], terms: ReplayTerms): Promise<ReplayOutcome[]> {
    const deliveries = given.map((each) => ({ ...placed(each), isSuperseded: each.superseded }));
    const replay = (): Promise<ReplayOutcome[]> => replayScript(store, { ...terms, deliveries });
    return terms.isDryRun ? replay() : replicated(replay);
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
        const items = await withWaits(store, found.slice(0, limit));
        return { items, next_cursor: found.length > limit ? (items.at(-1)?.id ?? null) : null };
      });
    },

    get: (id) => use(() => read(id)),
    cancel: (id) =>
      steer(id, async (delivery) => {
        const [result] = await cancelScript(store, {
          ...limits,
          deliveries: [placed(delivery)],
          reason: CANCELLED,
        });
        return result;
      }),

    async cancelMany(given = {}, onProgress) {
      const { reason, dry_run, as_of, ...filter } = parseRequest(replayFilterSchema, given);
      if (as_of !== undefined) filter.until = Math.min(as_of, filter.until ?? as_of);
      return use(async () => {
        const summary = { cancelled: 0, in_flight: 0, dry_run };
        // Newest first, so that no recovery gets its turn when the alert before it is cancelled.
        const batches = findDeliveries(
          store,
          { ...filter, tenant: scope, state: 'pending' },
          { batchSize: BATCH_SIZE },
        );
        for await (const batch of batches) {
          const deliveries = batch.filter(isWantedFor(reason)).map(placed);
          const results = dry_run
            ? deliveries.map(() => 'done')
            : await replicated(() =>
                cancelScript(store, { ...limits, deliveries, reason: CANCELLED, dooms: true }),
              );
          for (const result of results)
            if (result !== 'finished') summary[result === 'done' ? 'cancelled' : 'in_flight']++;
          onProgress?.({ ...summary });
        }
        return summary;
      });
    },

    send: (id) => steer(id, (delivery) => hastenScript(store, { delivery: placed(delivery) })),

    async replay(id, options = {}) {
      const { dry_run, as_of, unless_misleading } = parseRequest(replayOptionsSchema, options);
      return use(async () => {
        const delivery = await read(id);
        if (delivery.test && !dry_run) await countTest(context, delivery.tenant, delivery.channel_id ?? '');
        const [outcome] = await replayAll(
          [{ ...delivery, superseded: await isSuperseded(store, delivery) }],
          {
            isDryRun: dry_run,
            skipsMisleading: unless_misleading,
            asOf: as_of,
          },
        );
        const warning_code = outcome?.warning ?? null;
        const warning = warning_code && REPLAY_WARNINGS[warning_code];
        if (outcome?.result === 'unfinished')
          throw new NotifyError(
            'still_pending',
            'The delivery is still pending, and will be tried without a replay.',
          );
        if (outcome?.result === 'changed')
          throw new NotifyError(
            'state_changed',
            'The delivery has been replayed since it was shown, so it was not sent again.',
          );
        if (outcome?.result === 'skipped')
          throw new NotifyError('would_mislead', `It was not replayed. ${warning ?? ''}`);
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
        const walk = { isOldestFirst: true, batchSize: BATCH_SIZE };
        for await (const batch of findDeliveries(
          store,
          { ...filter, tenant: scope, state: 'failed' },
          walk,
        )) {
          const wanted = batch.filter(isWantedFor(reason));
          // One whose record could not be read was not in its order, and so was never marked.
          for (const each of wanted)
            if (each.reason?.code === 'internal_error') each.superseded = await isSuperseded(store, each);
          for (const { result } of await replayAll(wanted, terms)) {
            if (result === 'replayed') summary.replayed++;
            if (result === 'skipped') summary.superseded++;
          }
          onProgress?.({ ...summary });
        }
        return summary;
      });
    },
  };
}
