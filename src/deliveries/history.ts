import { z } from 'zod';
import { eventSchema } from '../contract/event.js';
import { reasonSchema } from '../runtime/errors.js';
import type { Store } from '../runtime/redis.js';
import { defineScript, jsonText, luaList } from '../runtime/script.js';
import { historyIndexLua } from './history-index.js';
import { acceptedAt, attemptSchema, deliveryStates, idAt, type DeliveryState } from './job.js';

export const deliverySchema = z.object({
  id: z.string(),
  event_id: z.string(),
  channel_id: z.string().nullable(),
  state: z.enum(deliveryStates),
  reason: reasonSchema
    .nullable()
    .describe('Why it failed or, while it is pending, why its last attempt did.'),
  accepted_at: z.string(),
  finished_at: z.string().nullable(),
  superseded: z
    .boolean()
    .describe('A later failure or recovery of this job is known to have reached this channel.'),
  test: z.boolean().describe("Whether it is an operator's test send."),
  attempts: z.array(attemptSchema),
  event: eventSchema,
});

export type Delivery = z.infer<typeof deliverySchema>;

interface HistoryFilter {
  channel?: string | undefined;
  job?: number | undefined;
  event?: string | undefined;
  state?: DeliveryState | undefined;
  /** Both are times of acceptance in milliseconds, and both are included. */
  since?: number | undefined;
  until?: number | undefined;
}

const storedSchema = z
  .object({
    id: z.string(),
    data: jsonText(z.object({ channel: z.string(), event: eventSchema, isTest: z.boolean().default(false) })),
    state: z.enum(deliveryStates).optional(),
    reason: jsonText(reasonSchema).optional(),
    finishedOn: z.coerce.number().optional(),
    superseded: z.string().optional(),
    attempts: luaList(jsonText(attemptSchema)),
  })
  .transform(({ id, data, state, reason, finishedOn, superseded, attempts }): Delivery => ({
    id,
    event_id: data.event.id,
    channel_id: data.channel || null,
    // The gate records the end a moment before BullMQ does, and only then can a delivery be replayed.
    state: finishedOn === undefined ? 'pending' : (state ?? 'failed'),
    reason: reason ?? attempts.at(-1)?.error ?? null,
    accepted_at: new Date(acceptedAt(id)).toISOString(),
    finished_at: finishedOn === undefined ? null : new Date(finishedOn).toISOString(),
    superseded: superseded !== undefined,
    test: data.isTest,
    attempts,
    event: data.event,
  }));

/** Those of the ids that still exist, in the same order. */
export const readDeliveries = defineScript<{ ids: string[] }, Delivery[]>(
  luaList(storedSchema),
  `local deliveries = {}
  for _, id in ipairs(input.ids) do
    local job = readFields(queueKey(id), 'data', 'state', 'reason', 'finishedOn', 'superseded')
    if job.data then
      job.id, job.attempts = id, call('LRANGE', queueKey(id .. ':logs'), 0, -1)
      table.insert(deliveries, job)
    end
  end
  return deliveries`,
);

interface Search {
  terms: Record<string, string | undefined>;
  state: DeliveryState | undefined;
  /** Ids strictly between these. */
  above: string;
  below: string;
  isOldestFirst: boolean;
  limit: number;
}

// Walks the shortest of the matching indexes, a bounded stretch at a time, and looks each id up in the others.
const searchScript = defineScript<Search, { ids: string[]; reached?: string | undefined }>(
  z.object({ ids: luaList(z.string()), reached: z.string().optional() }),
  `${historyIndexLua}
  local function bounds(term) return '(' .. term.tag .. input.above, '(' .. term.tag .. input.below end
  local function idsOf(term, count)
    local low, high = bounds(term)
    local members = input.isOldestFirst and call('ZRANGEBYLEX', term.key, low, high, 'LIMIT', 0, count)
      or call('ZREVRANGEBYLEX', term.key, high, low, 'LIMIT', 0, count)
    for index, member in ipairs(members) do members[index] = string.sub(member, #term.tag + 1) end
    return members
  end
  local function stateTerm(state) return { key = historyKey(state), tag = '' } end

  local terms, candidates, stretch = {}, {}, input.limit
  for kind, value in pairs(input.terms) do table.insert(terms, termOf(kind, value)) end
  if input.state then table.insert(terms, stateTerm(input.state)) end

  if #terms == 0 then
    for _, state in ipairs({ 'pending', 'delivered', 'failed' }) do
      for _, id in ipairs(idsOf(stateTerm(state), stretch)) do table.insert(candidates, id) end
    end
    table.sort(candidates, function(left, right)
      if input.isOldestFirst then return left < right end
      return left > right
    end)
  else
    for _, term in ipairs(terms) do term.size = call('ZLEXCOUNT', term.key, bounds(term)) end
    table.sort(terms, function(left, right) return left.size < right.size end)
    if #terms > 1 then stretch = math.max(stretch, 1000) end
    candidates = idsOf(table.remove(terms, 1), stretch)
  end

  local ids = {}
  for index, id in ipairs(candidates) do
    local matches = true
    for _, term in ipairs(terms) do matches = matches and call('ZSCORE', term.key, term.tag .. id) end
    if matches then table.insert(ids, id) end
    if #ids == input.limit or index == stretch then return { ids = ids, reached = id } end
  end
  return { ids = ids }`,
);

interface Walk {
  /** Start past this delivery. */
  cursor?: string | undefined;
  isOldestFirst?: boolean;
  batchSize: number;
}

/** The deliveries that match, a batch at a time. */
export async function* findDeliveries(
  store: Store,
  filter: HistoryFilter,
  { cursor, isOldestFirst = false, batchSize }: Walk,
): AsyncGenerator<Delivery[]> {
  const { channel, event, job, state, since, until } = filter;
  const search: Search = {
    terms: { channel, event, job: job?.toString() },
    state,
    above: since ? idAt(since * 1000 - 1) : 'd',
    below: until === undefined ? 'e' : idAt((until + 1) * 1000),
    isOldestFirst,
    limit: batchSize,
  };
  let reached = cursor;
  do {
    if (reached !== undefined && isOldestFirst && reached > search.above) search.above = reached;
    if (reached !== undefined && !isOldestFirst && reached < search.below) search.below = reached;
    const found = await searchScript(store, search);
    const deliveries = await readDeliveries(store, { ids: found.ids });
    yield deliveries.filter((delivery) => state === undefined || delivery.state === state);
    reached = found.reached;
  } while (reached !== undefined);
}
