import { z } from 'zod';
import { pageOf, type Page } from '../../base/page.js';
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

const namesSchema = z.object({
  named: luaList(z.object({ id: z.string(), name: z.string(), position: z.string() })),
  reached: z.string().optional(),
});

const listNames = defineScript<Omit<ChannelSearch, 'limit'>, z.infer<typeof namesSchema>>(
  'store/channels/list-names',
  namesSchema,
);

async function listByName(
  store: Store,
  { limit, name = '', ...search }: ChannelSearch,
): Promise<Page<Channel>> {
  const [wanted, found] = [folded(name), new Array<{ id: string; position: string }>()];
  let { cursor } = search;
  do {
    const { named, reached } = await listNames(store, { ...search, cursor, name: wanted });
    found.push(...named.filter((channel) => folded(channel.name).includes(wanted)));
    cursor = reached;
  } while (cursor !== undefined && found.length <= limit);
  const page = pageOf(found, limit, ({ position }) => position);
  const channels = await Promise.all(page.items.map(({ id }) => getChannel(store, { id })));
  return { ...page, items: channels.filter((channel) => channel !== null) };
}

export async function listChannels(store: Store, search: ChannelSearch): Promise<Page<Channel>> {
  if (search.name) return listByName(store, search);
  const page = await listScript(store, { ...search, limit: Math.min(search.limit, CHANNELS_PER_CALL) });
  if (page.next_cursor === null || search.limit <= CHANNELS_PER_CALL) return page;
  const rest = await listChannels(store, {
    ...search,
    cursor: page.next_cursor,
    limit: search.limit - CHANNELS_PER_CALL,
  });
  return { ...rest, items: [...page.items, ...rest.items] };
}

const keysScript = defineScript<object, Record<string, number>>(
  'store/channels/count-by-key',
  z.record(z.string(), z.number()),
);

/** How many channels each key seals, by key id. */
export function countChannelsByKey(store: Store): Promise<Record<string, number>> {
  return keysScript(store, {});
}
