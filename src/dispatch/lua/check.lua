-- Looks at the next stretch of pending deliveries, for those that have been held back for too long, or wait behind one
-- that was removed by hand. It also mends what a step of Redis's clock does to BullMQ.
-- Input:  lockMs
-- Output: failed: as in dispatch/moves

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local order = require('dispatch/order')
local record = require('store/deliveries/record')
local settling = require('dispatch/settling')
local waits = require('dispatch/waits')

local QUEUE, CURSOR = bullmq.deliveries, keys.history('cursor')
local STRETCH, MOST_LOCKS = 150, 5000
local EXPIRED =
  { code = 'expired', message = 'It was still held back when its time ran out, and was not sent.' }

-- After a long outage of the workers, it is about to go.
local function isHeldBack(id, channelId)
  local reason = waits.reasonOf(id, channelId)
  return reason ~= nil and reason ~= 'queued'
end

local function check(id, data)
  local delivery = record.parse(id, data)
  local state, oldestId = line.stateOf(delivery.channel, id), id
  if state == 'behind' then
    order.join(delivery)
    oldestId = order.first(delivery)
    if not record.isUnfinished(oldestId) then
      order.leave(delivery, oldestId)
      moves.drop(delivery.channel, oldestId)
      return moves.advance(delivery, order.first(delivery))
    end
  end
  local isOld = (state == 'ready' or state == 'behind')
    and record.since(id) + settling.LONGEST_HOLD_MS <= clock.now
  if isOld and isHeldBack(oldestId, delivery.channel) and not bullmq.isPaused(QUEUE) then
    bullmq.withdraw(QUEUE, id)
    moves.fail(delivery, EXPIRED)
  end
end

local after, leadMs = unpack(redis.call('HMGET', CURSOR, 'checked', 'lead'))
if (tonumber(leadMs) or 0) ~= clock.leadMs then
  bullmq.shortenLocks(QUEUE, input.lockMs, MOST_LOCKS)
  bullmq.shortenLocks(bullmq.inbox, input.lockMs, 1)
  redis.call('HSET', CURSOR, 'lead', clock.leadMs)
end

local pending =
  redis.call('ZRANGEBYLEX', keys.history('pending'), '(' .. (after or ''), '+', 'LIMIT', 0, STRETCH)
local count = record.each(pending, function(job)
  batch.try(check, job.id, job.data)
end)
local reached = count < #pending and pending[count] or pending[STRETCH]
if reached or after ~= '' then
  redis.call('HSET', CURSOR, 'checked', reached or '')
end
bullmq.loosen(QUEUE, STRETCH)
moves.announce()
return cjson.encode({ failed = moves.failed })
