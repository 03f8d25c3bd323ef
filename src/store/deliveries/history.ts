import { z } from 'zod';
import { eventSchema, type WebhookEvent } from '../../contract/event.js';
import { shownTenant } from '../../contract/ids.js';
import { reasonSchema } from '../../base/errors.js';
import { tenantField } from '../../base/names.js';
import type { Store } from '../../redis/connection.js';
import { defineScript, jsonText, luaList } from '../../redis/script.js';
import { attemptSchema, deliveryStates, DELIVERY_ID } from './job.js';
import { waitingSchema } from './waiting.js';

export const deliverySchema = z.object({
  id: z.string(),
  tenant: shownTenant,
  event_id: z.string(),
  channel_id: z.string().nullable(),
  state: z.enum(deliveryStates),
  reason: reasonSchema
    .nullable()
    .describe('Why it failed or, while it is pending, why its last attempt did.'),
  waiting: waitingSchema.nullable().describe('Null unless it is pending and not in flight.'),
  accepted_at: z.string(),
  finished_at: z.string().nullable(),
  superseded: z
    .boolean()
    .describe('A later failure or recovery of this job is known to have reached this channel.'),
  test: z.boolean().describe("Whether it is an operator's test send."),
  digest_id: z.string().nullable().describe('The same on all the deliveries that one digest covered.'),
  fallback_for: z
    .string()
    .nullable()
    .describe("On a fallback's delivery, the channel that could not be told."),
  attempts: z.array(attemptSchema),
  event: eventSchema,
});

export type Delivery = z.infer<typeof deliverySchema>;

/** What the history alone tells of a delivery. */
export type RecordedDelivery = Omit<Delivery, 'waiting'>;

const IDS_PER_CALL = 200;
const NEVER = '1970-01-01T00:00:00Z';

// One damaged record must not make a whole list unreadable.
const UNREADABLE_EVENT: WebhookEvent = {
  version: '1',
  id: '',
  type: 'job.run.failed',
  created_at: NEVER,
  job: { id: 0, name: '(unreadable)', url: '', history_url: '' },
  run: { id: 0, success: false, http_status: null, duration_ms: null, error: null, fired_at: NEVER },
};

const dataSchema = z.object({
  tenant: shownTenant,
  channel: z.string(),
  event: eventSchema,
  fallbackFor: z.string().optional(),
  isTest: z.boolean().default(false),
});

const storedSchema = z
  .object({
    id: z.string(),
    data: jsonText(dataSchema).catch({ channel: '', event: UNREADABLE_EVENT, isTest: false }),
    state: z.enum(deliveryStates).optional().catch(undefined),
    reason: jsonText(reasonSchema).optional().catch(undefined),
    acceptedAt: z.number(),
    finishedAt: z.number().optional(),
    superseded: z.string().optional(),
    digest: z.string().optional(),
    attempts: luaList(jsonText(attemptSchema).optional().catch(undefined)).transform((attempts) =>
      attempts.filter((attempt) => attempt !== undefined),
    ),
  })
  .transform(({ id, data, state, reason, finishedAt, attempts, ...stored }): RecordedDelivery => ({
    id,
    ...tenantField(data.tenant),
    event_id: data.event.id,
    channel_id: data.channel || null,
    state: finishedAt === undefined ? 'pending' : (state ?? 'failed'),
    reason: reason ?? attempts.at(-1)?.error ?? null,
    accepted_at: new Date(stored.acceptedAt).toISOString(),
    finished_at: finishedAt === undefined ? null : new Date(finishedAt).toISOString(),
    superseded: stored.superseded !== undefined,
    test: data.isTest,
    digest_id: stored.digest ?? null,
    fallback_for: data.fallbackFor ?? null,
    attempts,
    event: data.event,
  }));

const readScript = defineScript<{ ids: string[] }, { deliveries: RecordedDelivery[]; count: number }>(
  'store/deliveries/read',
  z.object({ deliveries: luaList(storedSchema), count: z.number() }),
);

/** Those of the ids that still exist, in the same order. */
export async function readDeliveries(store: Store, ids: readonly string[]): Promise<RecordedDelivery[]> {
  const [wanted, found] = [ids.filter((id) => DELIVERY_ID.test(id)), new Array<RecordedDelivery>()];
  while (wanted.length > 0) {
    const { deliveries, count } = await readScript(store, { ids: wanted.slice(0, IDS_PER_CALL) });
    found.push(...deliveries);
    wanted.splice(0, count);
  }
  return found;
}

/** False for a job that someone else has put in the queue. */
export const isKnownDelivery = defineScript<{ id: string }, boolean>(
  'store/deliveries/is-known',
  z.boolean(),
);
