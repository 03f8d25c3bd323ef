import { z } from 'zod';
import { channelStatuses } from '../channels/record.js';
import { defineScript } from '../runtime/script.js';

const queueSchema = z.object({
  /** Jobs that are being worked on or could be now. Parked ones and future retries are left out. */
  backlog: z.number(),
  /** How long the first in line has waited for a worker. */
  oldestWaitingMs: z.number(),
  failed: z.number(),
});

const statusSchema = z.object({
  workers: z.number(),
  inbox: queueSchema,
  deliveries: queueSchema,
  pendingDeliveries: z.number(),
  channels: z.record(z.enum(channelStatuses), z.number()),
});

export type FleetStatus = z.infer<typeof statusSchema>;

/** The state of the whole deployment, the same from any process. */
export const readFleetStatus = defineScript<object, FleetStatus>(
  statusSchema,
  `local function statusOf(key)
    -- A retry that is due stays in the delayed set for as long as every worker is busy.
    local due, oldest = (now + 1) * 4096 - 1, now
    local function consider(id)
      if not id then return end
      local job = readFields(key(id), 'readyAt', 'timestamp')
      oldest = math.min(oldest, tonumber(job.readyAt or job.timestamp) or now)
    end
    consider(call('LINDEX', key('wait'), -1))
    consider(call('ZRANGE', key('prioritized'), 0, 0)[1])
    consider(call('ZRANGEBYSCORE', key('delayed'), 0, due, 'LIMIT', 0, 1)[1])
    local backlog = call('LLEN', key('wait')) + call('LLEN', key('active')) + call('ZCARD', key('prioritized'))
      + call('ZCOUNT', key('delayed'), 0, due)
    return { backlog = backlog, oldestWaitingMs = now - oldest, failed = call('ZCARD', key('failed')) }
  end
  local channels = {}
  for _, status in ipairs({ '${channelStatuses.join("', '")}' }) do channels[status] = call('ZCARD', channelsKey(status)) end
  return { workers = call('ZCOUNT', fleetKey('workers'), now, '+inf'), inbox = statusOf(inboxKey),
    deliveries = statusOf(queueKey), pendingDeliveries = call('ZCARD', historyKey('pending')), channels = channels }`,
);
