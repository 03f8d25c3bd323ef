import { z } from 'zod';
import type { Page } from '../../base/page.js';
import { shownTenant } from '../../contract/ids.js';
import { reasonSchema } from '../../base/errors.js';
import type { Scope } from '../../base/names.js';
import { folded } from '../../base/text.js';
import type { Store } from '../../redis/connection.js';
import { defineScript, jsonText, luaList } from '../../redis/script.js';
import { channelStatuses, type ChannelStatus } from './record.js';

const healthSchema = z.object({
  status: z.enum(channelStatuses).exclude(['disabled']),
  since: z.string(),
  reason: reasonSchema.nullable(),
});

export const channelSchema = z.object({
  id: z.string(),
  tenant: shownTenant,
  type: z.string(),
  name: z.string().nullable(),
  status: z.enum(channelStatuses),
  reason: reasonSchema.nullable().describe('Why the channel is not active.'),
  status_since: z.string(),
  health: healthSchema.describe('What attempts say of it, which is its status unless it is switched off.'),
  disabled: z.boolean().describe('An operator has disabled it.'),
  suspended: z.boolean().describe('Its tenant is suspended.'),
  last_success_at: z.string().nullable(),
  last_failure: z
    .object({ at: z.string(), reason: reasonSchema })
    .nullable()
    .describe('Its latest attempt that failed, test sends included.'),
  pending: z.int().describe('Its unfinished deliveries.'),
  signed: z.boolean(),
  fallback: z.string().nullable(),
  destination: z.string().describe('Masked: it cannot be stored back.'),
});

/** A stored channel as it is shown: without its credentials. */
export type Channel = z.infer<typeof channelSchema>;

const timeSchema = z.number().transform((milliseconds) => new Date(milliseconds).toISOString());

const storedSchema = channelSchema.extend({
  reason: jsonText(reasonSchema).nullable(),
  status_since: timeSchema,
  health: healthSchema.extend({ since: timeSchema, reason: jsonText(reasonSchema).nullable() }),
  last_success_at: timeSchema.nullable(),
  last_failure: z.object({ at: timeSchema, reason: jsonText(reasonSchema) }).nullable(),
});

export const getChannel = defineScript<{ id: string }, Channel | null>(
  'store/channels/get',
  storedSchema.nullable(),
);

const CHANNELS_PER_CALL = 125;

interface ChannelSearch {
  tenant: Scope;
  status?: ChannelStatus | undefined;
  name?: string | undefined;
  cursor?: string | undefined;
  limit: number;
}

const listScript = defineScript<ChannelSearch, Page<Channel>>(
  'store/channels/list',
  z.object({ items: luaList(storedSchema), next_cursor: z.string().nullable() }),
);

export async function listChannels(store: Store, search: ChannelSearch): Promise<Page<Channel>> {
  const [name, items] = [search.name ? folded(search.name) : undefined, new Array<Channel>()];
  for (let { cursor } = search; ;) {
    const limit = Math.min(search.limit - items.length, CHANNELS_PER_CALL);
    const page = await listScript(store, { ...search, name, cursor, limit });
    items.push(...page.items);
    if (page.next_cursor === null || items.length === search.limit) return { ...page, items };
    cursor = page.next_cursor;
  }
}

const keysScript = defineScript<object, Record<string, number>>(
  'store/channels/count-by-key',
  z.record(z.string(), z.number()),
);

/** How many channels each key seals, by key id. */
export function countChannelsByKey(store: Store): Promise<Record<string, number>> {
  return keysScript(store, {});
}
