import { z } from 'zod';
import { reasonSchema } from '../runtime/errors.js';
import type { Store } from '../runtime/redis.js';
import { defineScript, jsonText, luaList } from '../runtime/script.js';
import { channelLua, channelStatuses, type ChannelStatus } from './record.js';

export const channelSchema = z.object({
  id: z.string(),
  type: z.string(),
  status: z.enum(channelStatuses),
  reason: reasonSchema.nullable().describe('Why the channel is not active.'),
  signed: z.boolean(),
  destination: z.string().describe('Masked: it cannot be stored back.'),
});

/** A stored channel as it is shown: without its credentials. */
export type Channel = z.infer<typeof channelSchema>;

const storedSchema = channelSchema.extend({ reason: jsonText(reasonSchema).nullable() });

const viewLua = `${channelLua}
local function viewOf(id)
  local channel, shown = readChannel(id), readFields(channelKey(id), 'status', 'signed', 'destination')
  if not channel.sealed then return cjson.null end
  local reason = channel.disabled and cjson.encode(closedReason(channel)) or shown.status ~= 'active' and channel.reason
  return { id = id, type = channel.type, status = shown.status, reason = reason or cjson.null,
    signed = shown.signed == '1', destination = shown.destination }
end
`;

export const getChannel = defineScript<{ id: string }, Channel | null>(
  storedSchema.nullable(),
  `${viewLua} return viewOf(input.id)`,
);

export const listChannels = defineScript<
  { status?: ChannelStatus | undefined; cursor?: string | undefined; limit: number },
  { items: Channel[]; next_cursor: string | null }
>(
  z.object({ items: luaList(storedSchema), next_cursor: z.string().nullable() }),
  `${viewLua}
  local found = call('ZREVRANGEBYSCORE', channelsKey(input.status or 'all'),
    input.cursor and '(' .. input.cursor or '+inf', '-inf', 'WITHSCORES', 'LIMIT', 0, input.limit + 1)
  local items = {}
  for index = 1, math.min(#found / 2, input.limit) do items[index] = viewOf(found[2 * index - 1]) end
  local hasMore = #found / 2 > input.limit
  return { items = items, next_cursor = hasMore and string.format('%.0f', found[2 * input.limit]) or cjson.null }`,
);

const keysScript = defineScript<object, Record<string, number>>(
  z.record(z.string(), z.number()),
  `local counts, flat = {}, call('HGETALL', channelsKey('keys'))
  for index = 1, #flat, 2 do counts[flat[index]] = tonumber(flat[index + 1]) end
  return counts`,
);

/** How many channels each key seals, by key id. */
export function countChannelsByKey(store: Store): Promise<Record<string, number>> {
  return keysScript(store, {});
}
