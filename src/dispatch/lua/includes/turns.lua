-- Channels that wait for the same destination take turns, by the rank at the front of each one's line.

local keys = require('redis/keys')

local turns = {}

-- By channel, the pace key at which it waits.
local PLACES = keys.gate('fleet', 'turns')

function turns.placeOf(channelId)
  return redis.call('HGET', PLACES, channelId) or nil
end

-- The channel whose turn it is, and its rank.
function turns.next(paceKey)
  local first = redis.call('ZRANGE', keys.gate('turn', paceKey), '0', '0', 'WITHSCORES')
  return first[1], tonumber(first[2])
end

function turns.isAnotherFirst(channel, rank)
  local firstId, firstRank = turns.next(channel.paceKey)
  return firstId ~= nil and (firstRank < rank or (firstRank == rank and firstId ~= channel.id))
end

function turns.wait(channelId, paceKey, rank)
  redis.call('ZADD', keys.gate('turn', paceKey), rank, channelId)
  redis.call('HSET', PLACES, channelId, paceKey)
end

function turns.leave(channelId, paceKey)
  redis.call('ZREM', keys.gate('turn', paceKey), channelId)
  redis.call('HDEL', PLACES, channelId)
end

return turns
