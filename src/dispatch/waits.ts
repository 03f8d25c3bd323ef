import { z } from 'zod';
import type { Delivery, RecordedDelivery } from '../store/deliveries/history.js';
import { waitReasons, type WaitReason } from '../store/deliveries/waiting.js';
import { nameIn } from '../base/names.js';
import type { Store } from '../redis/connection.js';
import { defineScript, luaList } from '../redis/script.js';

const DELIVERIES_PER_CALL = 100;
const SAMPLE = { size: 500, parts: 5 };

const reason = z.enum(waitReasons);

const waitsSchema = z.record(
  z.string(),
  z.object({ reason, untilMs: z.number().optional(), cause: z.string().optional() }),
);
type Waits = z.infer<typeof waitsSchema>;
const readScript = defineScript<{ deliveries: { id: string; channel: string }[] }, Waits>(
  'dispatch/read-waits',
  waitsSchema,
);

const partSchema = z.object({
  pending: z.number(),
  sample: luaList(z.object({ reason: reason.optional(), ageMs: z.number() })),
});
const sampleScript = defineScript<typeof SAMPLE & { part: number }, z.infer<typeof partSchema>>(
  'dispatch/sample-waits',
  partSchema,
);

/** Adds to each delivery why it waits, which the dispatcher knows and the history does not. */
export async function withWaits(store: Store, deliveries: readonly RecordedDelivery[]): Promise<Delivery[]> {
  const pending = deliveries
    .filter(({ state }) => state === 'pending')
    .map(({ id, tenant, channel_id }) => ({ id, channel: nameIn(tenant, channel_id ?? '') }));
  const waits: Waits = {};
  while (pending.length > 0)
    Object.assign(waits, await readScript(store, { deliveries: pending.splice(0, DELIVERIES_PER_CALL) }));
  return deliveries.map((delivery) => {
    const wait = waits[delivery.id];
    const until = wait?.untilMs === undefined ? null : new Date(wait.untilMs).toISOString();
    return {
      ...delivery,
      waiting: wait
        ? { reason: wait.reason, until, ...(wait.cause !== undefined && { cause: wait.cause }) }
        : null,
    };
  });
}

interface Held {
  byReason: Map<WaitReason, { count: number; longestMs: number }>;
  isEstimate: boolean;
}

/**
 * Why the deliveries that no worker could take now are held back. There are `count` of them. Past 500 pending ones it
 * goes by a sample, to stay cheap.
 */
export async function countHeld(store: Store, count: number): Promise<Held> {
  const parts = await Promise.all(
    Array.from({ length: SAMPLE.parts }, (_, part) => sampleScript(store, { ...SAMPLE, part })),
  );
  const sample = parts.flatMap((part) => part.sample);
  const isEstimate = sample.length < (parts[0]?.pending ?? 0);
  const held = sample.filter(({ reason }) => reason !== undefined && reason !== 'queued');
  const byReason: Held['byReason'] = new Map();
  for (const wanted of waitReasons) {
    const ages = held.filter((each) => each.reason === wanted).map(({ ageMs }) => ageMs);
    const scaled =
      isEstimate && ages.length > 0 ? Math.round((ages.length * count) / held.length) : ages.length;
    byReason.set(wanted, { count: scaled, longestMs: Math.max(0, ...ages) });
  }
  return { byReason, isEstimate };
}
