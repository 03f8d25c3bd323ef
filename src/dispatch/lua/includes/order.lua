-- The unfinished alerts and recoveries of one cron job on one channel, oldest first.

local clock = require('redis/clock')
local ids = require('store/deliveries/ids')
local keys = require('redis/keys')

local order = {}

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

-- The one before it and the one after it.
function order.around(delivery)
  local key, time = keyOf(delivery), '(' .. clock.text(ids.microsecondsOf(delivery.id))
  return redis.call('ZREVRANGEBYSCORE', key, time, '-inf', 'LIMIT', 0, 1)[1],
    redis.call('ZRANGEBYSCORE', key, time, '+inf', 'LIMIT', 0, 1)[1]
end

function order.join(delivery)
  redis.call('ZADD', keyOf(delivery), clock.text(ids.microsecondsOf(delivery.id)), delivery.id)
end

function order.leave(delivery, id)
  redis.call('ZREM', keyOf(delivery), id or delivery.id)
end

function order.clear(delivery)
  redis.call('UNLINK', keyOf(delivery))
end

return order
