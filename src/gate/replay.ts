import { z } from 'zod';
import { deliveryLua } from '../deliveries/job.js';
import { defineScript, luaList } from '../runtime/script.js';
import type { GateDelivery } from './lines.js';

// `replayedLate`: a later event was on its way at that moment, and will arrive first.
const resultSchema = z.enum(['replayed', 'replayedLate', 'superseded', 'unfinished']);

interface Replay {
  deliveries: (GateDelivery & { isSuperseded: boolean })[];
  skipsSuperseded: boolean;
  isDryRun: boolean;
}

/**
 * Puts finished deliveries back before the gate, with fresh attempts and a fresh expiry. It does the work of
 * BullMQ's retry too, as a crash between that and our own writes would leave a delivery in neither state.
 */
export const replayScript = defineScript<Replay, z.infer<typeof resultSchema>[]>(
  luaList(resultSchema),
  `${deliveryLua}
  local function isOvertaken(delivery, order)
    if not delivery.isOrdered then return false end
    local first = call('ZRANGE', order, 0, 0)[1]
    return first and first > delivery.id and call('HEXISTS', queueKey(first), 'pass') == 1
  end

  local function replay(delivery, position)
    local id, order = delivery.id, orderKey(delivery.job, delivery.channel)
    local job = readFields(queueKey(id), 'finishedOn', 'superseded')
    if not job.finishedOn then return 'unfinished' end
    local isLate = isOvertaken(delivery, order)
    if input.skipsSuperseded and (job.superseded or isLate) then return 'superseded' end
    if input.isDryRun then return 'replayed' end

    call('HSET', queueKey(id), 'replayedAt', microseconds + position, 'readyAt', now)
    if delivery.isSuperseded then call('HSET', queueKey(id), 'superseded', 1) end
    call('HDEL', queueKey(id), 'state', 'reason', 'spent', 'dueAt', 'hasHurried',
      'finishedOn', 'processedOn', 'failedReason', 'returnvalue', 'atm', 'ats')
    for _, key in ipairs({ queueKey('completed'), queueKey('failed'), historyKey('delivered'), historyKey('failed') }) do
      call('ZREM', key, id)
    end
    call('ZADD', historyKey('pending'), 0, id)
    if delivery.isOrdered then call('ZADD', order, microsecondsOf(id), id) end
    call('ZADD', queueKey('delayed'), 0, id)
    call('ZADD', queueKey('marker'), 0, '0')
    return isLate and 'replayedLate' or 'replayed'
  end

  local results = {}
  for position, delivery in ipairs(input.deliveries) do results[position] = replay(delivery, position) end
  return results`,
);
