-- The deliveries that a digest has covered, until they have all been ended. That takes more than one script, and
-- their channel sends nothing meanwhile.

local bullmq = require('redis/queues/bullmq')
local keys = require('redis/keys')
local record = require('store/deliveries/record')

local covered = {}

-- By channel, its digest as { id, attempt }.
local DIGESTS = keys.gate('fleet', 'digests')

-- Those that a worker held as they were covered or cancelled, and may yet put to sleep.
local HELD = keys.gate('fleet', 'held')

-- Until its attempt ends, its worker alone knows what the leader's digest covers.
function covered.noteGathering(channelId, leaderId)
  if record.isInFlight(leaderId) then
    redis.call('HSET', record.key(leaderId), 'gathersFor', channelId)
  end
end

function covered.isGathering(channelId, leaderId)
  return record.read(leaderId, 'gathersFor').gathersFor == channelId
end

-- Each of `deliveries` is JSON text.
function covered.keep(channelId, digest, deliveries)
  redis.call('HSET', DIGESTS, channelId, cjson.encode(digest))
  redis.call('RPUSH', keys.gate('covered', channelId), unpack(deliveries))
end

function covered.isHolding(channelId)
  return redis.call('HEXISTS', DIGESTS, channelId) == 1
end

function covered.anyChannel()
  return redis.call('HRANDFIELD', DIGESTS) or nil
end

function covered.clear(channelId)
  redis.call('HDEL', DIGESTS, channelId)
  redis.call('UNLINK', keys.gate('covered', channelId))
end

-- Gives the digest, the next of its deliveries, and whether there are more.
function covered.take(channelId, count)
  local digest, key = redis.call('HGET', DIGESTS, channelId), keys.gate('covered', channelId)
  local deliveries = digest and redis.call('LPOP', key, count) or {}
  local hasMore = redis.call('EXISTS', key) == 1
  if not (digest and hasMore) then
    covered.clear(channelId)
  end
  return digest and cjson.decode(digest), deliveries, digest and hasMore
end

function covered.noteHeld(id)
  redis.call('SADD', HELD, id)
end

function covered.wakeHeld(count)
  for _, id in ipairs(redis.call('SRANDMEMBER', HELD, count)) do
    if not bullmq.isHeld(bullmq.deliveries, id) then
      record.wake(id)
      redis.call('SREM', HELD, id)
    end
  end
end

return covered
