-- Checks the next stretch of pending deliveries, and puts back before the gate any that nothing else would. A
-- failover can lose what the gate wrote and keep what BullMQ wrote next, which leaves one finished or asleep.
-- Input:  nothing
-- Output: false if another worker has just done it

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local keys = require('redis/keys')
local record = require('store/deliveries/record')

local STRETCH = 300
-- More than any wait that a worker chooses without the gate.
local UNEXPLAINED_WAIT_MS = 90000
-- Every worker calls this each second, and one of them is enough.
local REST_MS = 900

local function isForgotten(id, delayLeftMs)
  local stored = record.read(id, 'readyAt', 'heldBy', 'waitsFor')
  local expectedMs = math.max(0, (tonumber(stored.readyAt) or 0) - clock.now)
  local olderId = stored.heldBy == 'order' and stored.waitsFor
  return delayLeftMs > expectedMs + UNEXPLAINED_WAIT_MS or (olderId and not record.isUnfinished(olderId))
end

if clock.timeLeft(keys.fleet('reconciling')) > 0 then
  return cjson.encode(false)
end
redis.call('SET', keys.fleet('reconciling'), 1, 'PX', clock.lifetime(REST_MS))
local after = redis.call('HGET', keys.history('cursor'), 'reconciled') or ''
local pending = redis.call('ZRANGEBYLEX', keys.history('pending'), '(' .. after, '+', 'LIMIT', 0, STRETCH)
for _, id in ipairs(pending) do
  local delayLeftMs = bullmq.delayLeft(bullmq.deliveries, id)
  if delayLeftMs then
    if isForgotten(id, delayLeftMs) then
      record.wake(id)
    end
  elseif bullmq.finishedAt(bullmq.deliveries, id) then
    bullmq.runAgain(bullmq.deliveries, id)
    redis.call('HSET', record.key(id), 'readyAt', clock.now)
  end
end
redis.call('HSET', keys.history('cursor'), 'reconciled', pending[STRETCH] or '')
return cjson.encode(true)
