import { z } from 'zod';
import type { Store } from '../runtime/redis.js';
import { defineScript } from '../runtime/script.js';
import type { Settings } from '../runtime/settings.js';
import { historyIndexLua, INDEX_SHARDS } from './history-index.js';
import { DEDUPLICATION_MS, deliveryLua } from './job.js';

const HOUR_MS = 3_600_000;
const BATCH = 200;
// Time for whoever waits on a test send to read its result, however little history is kept.
const LEAST_KEPT_MS = 1000;

type Retention = Pick<Settings, 'keepDeliveredHours' | 'keepDeliveredCount' | 'keepFailedHours'>;

// BullMQ's own retention would leave a job's index entries behind, and does nothing while a queue is idle.
const pruneScript = defineScript<Retention, boolean>(
  z.boolean(),
  `${historyIndexLua}
  local function remove(id)
    local isReadable, data = pcall(cjson.decode, call('HGET', queueKey(id), 'data'))
    if isReadable and type(data) == 'table' and data.format then
      local jobId = string.format('%.0f', data.event.job.id)
      for _, term in ipairs(termsOf(data.channel, jobId, data.event.id)) do call('ZREM', term.key, term.tag .. id) end
      call('ZREM', unsentKey(jobId, data.channel), id)
    end
    call('DEL', queueKey(id), queueKey(id .. ':logs'))
  end

  local function prune(finished, state, hours, most)
    local key = queueKey(finished)
    local count = math.max(call('ZCOUNT', key, '-inf', now - hours * ${HOUR_MS}), call('ZCARD', key) - most)
    local ids = call('ZRANGEBYSCORE', key, '-inf', now - ${LEAST_KEPT_MS}, 'LIMIT', 0, math.min(count, ${BATCH}))
    if #ids == 0 then return false end
    for _, id in ipairs(ids) do remove(id) end
    call('ZREM', key, unpack(ids))
    call('ZREM', historyKey(state), unpack(ids))
    return #ids == ${BATCH}
  end

  local moreDelivered = prune('completed', 'delivered', input.keepDeliveredHours, input.keepDeliveredCount)
  return prune('failed', 'failed', input.keepFailedHours, math.huge) or moreDelivered`,
);

/** Removes one batch of history that is past its age or count. Says whether there is more. */
export function pruneHistory(store: Store, settings: Retention): Promise<boolean> {
  const { keepDeliveredHours, keepDeliveredCount, keepFailedHours } = settings;
  return pruneScript(store, { keepDeliveredHours, keepDeliveredCount, keepFailedHours });
}

/**
 * Checks the next stretch of the index for entries with no job: those of a producer that died between its two
 * writes and never tried again, or of a job removed by hand. They stay while a repeat could still complete them.
 */
export const tidyIndex = defineScript<object, number>(
  z.number(),
  `${deliveryLua}
  local cursor = readFields(historyKey('cursor'), 'position', 'member')
  local position, states = tonumber(cursor.position) or 0, { 'pending', 'delivered', 'failed' }
  local key = historyKey(states[position + 1] or string.format('%03x', position - #states))
  local members, removed = call('ZRANGEBYLEX', key, '(' .. (cursor.member or ''), '+', 'LIMIT', 0, ${BATCH}), 0
  for _, member in ipairs(members) do
    local id = string.sub(member, -14)
    if microsecondsOf(id) / 1000 < now - ${DEDUPLICATION_MS} and call('EXISTS', queueKey(id)) == 0 then
      removed = removed + call('ZREM', key, member)
    end
  end
  if #members < ${BATCH} then position = (position + 1) % (${INDEX_SHARDS} + #states) end
  call('HSET', historyKey('cursor'), 'position', position, 'member', members[${BATCH}] or '')
  return removed`,
);
