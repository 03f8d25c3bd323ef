-- The channels that wait for a slot of a share. Each belongs to a flow, and the flows take turns, however many
-- channels each has: a channel goes behind the last of its own flow, or else straight behind the front.

local clock = require('runtime/clock')
local keys = require('runtime/keys')
local rates = require('gate/rates')
local slots = require('gate/slots')

-- WATCHED has the shares that have a line, by when the sweep is to look at each.
local shareLine = { WATCHED = keys.gate('fleet', 'shares') }

local MOST_WOKEN_FOR_A_RATE = 10

-- By channel, its flow and the shares in whose lines it stands.
local PLACES = keys.gate('fleet', 'places')

-- How many slots the channel may take once those ahead of it have theirs, and whether it stands in the line.
function shareLine.roomFor(channelId, share, limits)
  local line, free = keys.share(share, 'line'), slots.freeInShare(share, limits)
  local length = redis.call('ZCARD', line)
  local position = length > 0 and redis.call('ZRANK', line, channelId)
  return position and math.min(1, free - position) or free - length, position ~= false
end

-- The first few for which there is a slot, and the one after them, which may be told when there will be.
function shareLine.admitted(share, limits, most)
  local last = math.max(0, math.min(slots.freeInShare(share, limits), most - 1))
  return redis.call('ZRANGE', keys.share(share, 'line'), 0, last)
end

-- The channels that a slot which has just come free may be for. Where there is room for all, that is the first.
function shareLine.next(share, limits)
  local line = keys.share(share, 'line')
  local length = redis.call('ZCARD', line)
  if length == 0 then
    return {}
  elseif rates.isRate(share) then
    -- Its slots come free with time, and so without anyone having been told.
    return shareLine.admitted(share, limits, MOST_WOKEN_FOR_A_RATE)
  end
  local free = slots.freeInShare(share, limits)
  local position = free <= length and free - 1 or 0
  return free > 0 and redis.call('ZRANGE', line, position, position) or {}
end

function shareLine.join(channelId, share, flow)
  local line, lasts = keys.share(share, 'line'), keys.share(share, 'flows')
  local front = tonumber(redis.call('ZRANGE', line, 0, 0, 'WITHSCORES')[2]) or 0
  local rank = math.max(front, tonumber(redis.call('HGET', lasts, flow)) or 0) + 1
  redis.call('ZADD', line, rank, channelId)
  redis.call('HSET', lasts, flow, rank)
  redis.call('ZADD', shareLine.WATCHED, 'NX', clock.now, share)
end

-- Says whether the channel stood in it.
function shareLine.leave(channelId, share, flow)
  local line, lasts = keys.share(share, 'line'), keys.share(share, 'flows')
  local rank = redis.call('ZSCORE', line, channelId)
  redis.call('ZREM', line, channelId)
  if redis.call('EXISTS', line) == 0 then
    redis.call('DEL', lasts)
    redis.call('ZREM', shareLine.WATCHED, share)
  elseif rank and tonumber(rank) == tonumber(redis.call('HGET', lasts, flow)) then
    redis.call('HDEL', lasts, flow)
  end
  return rank ~= false
end

-- As { flow, shares }.
function shareLine.placesOf(channelId)
  local places = redis.call('HGET', PLACES, channelId)
  return places and cjson.decode(places) or { shares = {} }
end

function shareLine.keepPlaces(channelId, places)
  if #places.shares > 0 then
    redis.call('HSET', PLACES, channelId, cjson.encode(places))
  else
    redis.call('HDEL', PLACES, channelId)
  end
end

-- Takes the channel out of a line in which it has no place on record.
function shareLine.dropStray(channelId, share)
  if redis.call('HEXISTS', PLACES, channelId) == 0 then
    shareLine.leave(channelId, share, '')
  end
end

-- Gives the shares in whose lines it stood.
function shareLine.leaveAll(channelId)
  local places = shareLine.placesOf(channelId)
  for _, share in ipairs(places.shares) do
    shareLine.leave(channelId, share, places.flow)
  end
  if places.flow then
    redis.call('HDEL', PLACES, channelId)
  end
  return places.shares
end

return shareLine
