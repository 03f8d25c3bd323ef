import { z } from 'zod';
import { deliveryLua } from '../deliveries/job.js';
import { defineScript } from '../runtime/script.js';

const BATCH = 300;
// More than any wait that a worker chooses without the gate.
const UNEXPLAINED_WAIT_MS = 90_000;

/**
 * A failover can lose what the gate wrote and keep what BullMQ wrote next, which leaves a pending delivery finished,
 * or parked with nobody to wake it. This checks the next stretch of pending ones, and puts such back before the gate.
 */
export const reconcileScript = defineScript<{ workerClock: number }, boolean>(
  z.boolean(),
  `${deliveryLua}
  -- Every worker calls this each second, and one of them is enough.
  if not call('SET', fleetKey('reconciling'), 1, 'NX', 'PX', 900) then return false end
  local after = call('HGET', historyKey('cursor'), 'reconciled') or ''
  local ids = call('ZRANGEBYLEX', historyKey('pending'), '(' .. after, '+', 'LIMIT', 0, ${BATCH})
  for _, id in ipairs(ids) do
    local job = call('HMGET', queueKey(id), 'finishedOn', 'readyAt')
    if job[1] then
      call('ZADD', queueKey('delayed'), '+inf', id)
      call('ZREM', queueKey('completed'), id)
      call('ZREM', queueKey('failed'), id)
      call('HDEL', queueKey(id), 'finishedOn', 'failedReason', 'returnvalue')
    end
    local score = tonumber(call('ZSCORE', queueKey('delayed'), id))
    local expectedMs = math.max(0, (tonumber(job[2]) or 0) - now)
    if job[1] or (score and score / 4096 - input.workerClock > expectedMs + ${UNEXPLAINED_WAIT_MS}) then wake(id) end
  end
  call('HSET', historyKey('cursor'), 'reconciled', ids[${BATCH}] or '')
  return true`,
);
