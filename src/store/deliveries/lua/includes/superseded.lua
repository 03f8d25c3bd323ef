-- Failures and recoveries that failed are marked when a later one gets through, as they outlive it in the history.

local ids = require('store/deliveries/ids')
local keys = require('redis/keys')
local record = require('store/deliveries/record')

local superseded = {}

-- By key, the time up to which marks are still owed.
local OWED = keys.history('superseding')

local marksLeft = 300

function superseded.mark(id)
  redis.call('HSET', record.key(id), 'superseded', '1')
end

-- Says whether it got to the end.
local function markUpTo(key, time)
  local asked = marksLeft + 1
  local found = redis.call('ZRANGEBYSCORE', key, '-inf', time, 'LIMIT', '0', asked)
  for _, id in ipairs(found) do
    redis.call('ZREM', key, id)
    if record.exists(id) then
      superseded.mark(id)
    end
  end
  marksLeft = math.max(0, marksLeft - #found)
  return #found < asked
end

function superseded.noteFailed(delivery)
  local key = keys.failedInOrder(delivery.job, delivery.channel)
  redis.call('ZADD', key, ids.microsecondsOf(delivery.id), delivery.id)
end

function superseded.latestFailed(delivery)
  return redis.call('ZRANGE', keys.failedInOrder(delivery.job, delivery.channel), -1, -1)[1]
end

function superseded.forget(delivery)
  redis.call('ZREM', keys.failedInOrder(delivery.job, delivery.channel), delivery.id)
end

function superseded.forgetAll(delivery)
  local key = keys.failedInOrder(delivery.job, delivery.channel)
  redis.call('UNLINK', key)
  redis.call('ZREM', OWED, key)
end

function superseded.noteDelivered(delivery)
  local key, time = keys.failedInOrder(delivery.job, delivery.channel), ids.microsecondsOf(delivery.id)
  if redis.call('EXISTS', key) == 0 then
    return
  end
  superseded.forget(delivery)
  if not markUpTo(key, time) then
    redis.call('ZADD', OWED, 'GT', time, key)
  end
end

local isAnyOwed

-- Whether it may lack its mark only because that is still owed.
function superseded.isOwed(delivery)
  isAnyOwed = isAnyOwed or redis.call('EXISTS', OWED)
  local upTo = isAnyOwed == 1
    and redis.call('ZSCORE', OWED, keys.failedInOrder(delivery.job, delivery.channel))
  return upTo and ids.microsecondsOf(delivery.id) < tonumber(upTo)
end

-- Makes some of the marks that are owed. Says whether there may be more.
function superseded.catchUp()
  local key, time = unpack(redis.call('ZRANGE', OWED, 0, 0, 'WITHSCORES'))
  if key and markUpTo(key, time) then
    redis.call('ZREM', OWED, key)
  end
  return key ~= nil
end

return superseded
