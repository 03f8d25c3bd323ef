-- Puts each pending delivery in its channel's new line, as backing off. One that was not is made due, and a worker then
-- files it as it would any retry.
-- Input:  as in store/migrations/progress
-- Output: the same

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local later = require('redis/later')
local progress = require('store/migrations/progress')
local walks = require('store/migrations/walks')

local key, QUEUE = progress.key, bullmq.deliveries
local STRETCH = 100
local BACKING_OFF = clock.text(2e13 + clock.now)

-- Says whether it is backing off.
local function lineUp(id, text, job)
  local data = cjson.decode(text)
  local owner = data.tenant and data.tenant .. '\t' or ''
  local channelId = owner .. data.channel
  redis.call('PERSIST', key(string.format('order:%s%.0f:%s', owner, data.event.job.id, channelId)))
  redis.call('SREM', key('gate:pending:' .. channelId), id)
  redis.call('ZREM', key('gate:line:' .. channelId), id)
  if not data.refusal or redis.call('HEXISTS', job, 'replayedAt') == 1 then
    redis.call('ZADD', key('dispatch:line:' .. channelId), BACKING_OFF, id)
    if data.tenant then
      redis.call('ZADD', key('tenants:backlog'), 'XX', 'INCR', '1', data.tenant)
    end
  end
  return redis.call('ZREM', key('gate:backoff:' .. channelId), id) == 1
end

local function migrate(id, text)
  if not text then
    return
  end
  local job = key('deliveries:' .. id)
  redis.call('HDEL', job, 'heldBy', 'waitsFor', 'readyAt', 'pass', 'shares', 'isHurried', 'gathersFor')
  local isRead, isBackingOff = pcall(lineUp, id, text, job)
  if bullmq.finishedAt(QUEUE, id) then
    -- A failover has lost the record of its end, but not BullMQ's.
    bullmq.unfinish(QUEUE, id)
    bullmq.wait(QUEUE, id)
  elseif not (isRead and isBackingOff) then
    bullmq.promote(QUEUE, id)
  end
end

local function part(cursor)
  return walks.history({ 'pending' }, cursor, STRETCH, migrate)
    or bullmq.loosen(QUEUE, 10 * STRETCH) and cursor
end

local result = progress.run(part)
later.flush()
return result
