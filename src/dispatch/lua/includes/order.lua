-- The unfinished failures and recoveries of one cron job on one channel, oldest first.

local clock = require('redis/clock')
local ids = require('store/deliveries/ids')
local keys = require('redis/keys')
local record = require('store/deliveries/record')

local order = {}

-- A producer of the first release writes a place in the order just before its job. If it dies between, it lapses.
local MISSING_JOB_MS = 10000
-- Only bounds an order whose jobs were removed by hand.
local KEPT_MS = 30 * 24 * 3600000
local MOST_DROPPED = 50

local function keyOf(delivery)
  return keys.order(delivery.job, delivery.channel)
end

function order.first(delivery)
  return redis.call('ZRANGE', keyOf(delivery), '0', '0')[1]
end

function order.last(delivery)
  return redis.call('ZRANGE', keyOf(delivery), -1, -1)[1]
end

function order.oldest(delivery, count)
  return redis.call('ZRANGE', keyOf(delivery), 0, count - 1)
end

function order.previous(delivery)
  local before = '(' .. clock.text(ids.microsecondsOf(delivery.id))
  return redis.call('ZREVRANGEBYSCORE', keyOf(delivery), before, '-inf', 'LIMIT', 0, 1)[1]
end

function order.join(delivery)
  redis.call('ZADD', keyOf(delivery), ids.microsecondsOf(delivery.id), delivery.id)
  redis.call('PEXPIRE', keyOf(delivery), clock.lifetime(KEPT_MS))
end

function order.leave(delivery)
  redis.call('ZREM', keyOf(delivery), delivery.id)
end

function order.clear(delivery)
  redis.call('UNLINK', keyOf(delivery))
end

local function keepsPlace(id)
  local isYoung = ids.microsecondsOf(id) / 1000 > clock.now - MISSING_JOB_MS
  return record.isUnfinished(id) or (isYoung and not record.exists(id))
end

-- Undoes what a failover or a removal by hand can do: a delivery with no place, and places with no delivery.
function order.mend(delivery)
  order.join(delivery)
  for _, id in ipairs(redis.call('ZRANGE', keyOf(delivery), 0, MOST_DROPPED - 1)) do
    if id == delivery.id or keepsPlace(id) then
      return
    end
    redis.call('ZREM', keyOf(delivery), id)
  end
end

return order
