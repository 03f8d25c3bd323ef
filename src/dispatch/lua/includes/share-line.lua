-- The channels that wait for a slot of a share. Each belongs to a flow, and the flows take turns, however many
-- channels each has: a channel goes behind the last of its own flow, or else straight behind the front.
-- A channel stands in one line at a time, so that while it waits for one share it keeps nobody from another.

local clock = require('redis/clock')
local keys = require('redis/keys')
local rates = require('dispatch/rates')
local slots = require('dispatch/slots')

-- WATCHED has the shares that have a line, by when the sweep is to look at each.
local shareLine = { WATCHED = keys.gate('fleet', 'shares') }

local MOST_WOKEN_FOR_A_RATE = 10
local AHEAD = -1e12

-- By channel, the share in whose line it stands, and its flow.
local PLACES = keys.gate('fleet', 'places')

-- How many slots the channel may take, and the share that it must wait for if that is none. Once it stands in a line,
-- it needs only a free slot of the shares before that one. Or two channels could send each other back for ever.
function shareLine.room(channelId, shares, limits)
  local room, blocker, isFurtherOn = math.huge, nil, false
  for index = #shares, 1, -1 do
    local line, free = keys.share(shares[index], 'line'), slots.freeInShare(shares[index], limits)
    local length = isFurtherOn and 0 or redis.call('ZCARD', line)
    local position = length > 0 and redis.call('ZRANK', line, channelId)
    free = position and math.min(1, free - position) or free - length
    if position and free <= 0 then
      return free, shares[index]
    elseif free <= 0 then
      blocker = shares[index]
    end
    room, isFurtherOn = math.min(room, free), isFurtherOn or position
  end
  return room, blocker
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

-- Gives the share and the flow.
function shareLine.placeOf(channelId)
  return string.match(redis.call('HGET', PLACES, channelId) or '', '^(.*)\n(.*)$')
end

-- With `isAhead` it goes before all that joined without, and takes turns only with its like.
function shareLine.join(channelId, share, flow, isAhead)
  local line, lasts = keys.share(share, 'line'), keys.share(share, 'flows')
  local low, high = isAhead and AHEAD or 0, isAhead and -1 or math.huge
  local front = tonumber(
    redis.call('ZRANGEBYSCORE', line, low, isAhead and high or '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
  )
  local last = tonumber(redis.call('HGET', lasts, flow)) or low
  local rank = math.max(front or low, last <= high and last or low) + 1
  redis.call('ZADD', line, rank, channelId)
  redis.call('HSET', lasts, flow, rank)
  redis.call('HSET', PLACES, channelId, share .. '\n' .. flow)
  redis.call('ZADD', shareLine.WATCHED, 'NX', clock.now, share)
end

local function takeOut(channelId, share, flow)
  local line, lasts = keys.share(share, 'line'), keys.share(share, 'flows')
  local rank = tonumber(redis.call('ZSCORE', line, channelId))
  redis.call('ZREM', line, channelId)
  if redis.call('EXISTS', line) == 0 then
    redis.call('DEL', lasts)
    redis.call('ZREM', shareLine.WATCHED, share)
  elseif not rank or rank == tonumber(redis.call('HGET', lasts, flow)) then
    redis.call('HDEL', lasts, flow)
  end
end

-- Gives the share in whose line it stood, if any.
function shareLine.leave(channelId)
  local share, flow = shareLine.placeOf(channelId)
  if share then
    takeOut(channelId, share, flow)
    redis.call('HDEL', PLACES, channelId)
  end
  return share
end

-- Takes the channel out of a line in which it has no place on record.
function shareLine.dropStray(channelId, share)
  if shareLine.placeOf(channelId) ~= share then
    takeOut(channelId, share, '')
  end
end

return shareLine
