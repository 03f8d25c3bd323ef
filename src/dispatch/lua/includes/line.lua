-- Where a channel's deliveries wait: its line, from whose front they go, and its backoff. Both are sorted by rank.

local clock = require('redis/clock')
local keys = require('redis/keys')

-- WATCHED has the channels that have a line, by when the sweep is to look at each.
local line = { WATCHED = keys.gate('fleet', 'watched'), SWEEP_AFTER_MS = 2000, TEST_RANK = 0 }

-- Channels whose backoff is still being emptied, by the time at which it was ended.
local FLUSHING = keys.gate('fleet', 'flushing')
-- Added to the rank of every-run events, which is otherwise a time in microseconds.
local BEHIND_INCIDENTS = 4e15
-- Added to the rank of retries, so that messages which a receiver cannot take do not hold up new ones.
local BEHIND_UNTRIED = 6 * 3600e6

local movesLeft = 500

function line.rank(isOrdered, microseconds)
  return isOrdered and microseconds or microseconds + BEHIND_INCIDENTS
end

-- Ahead of all others of its kind, and behind a test send.
function line.firstRank(isOrdered)
  return line.rank(isOrdered, line.TEST_RANK + 1)
end

function line.isIncident(rank)
  return rank < BEHIND_INCIDENTS
end

function line.retryRank(isOrdered, microseconds)
  return line.rank(isOrdered, microseconds + BEHIND_UNTRIED)
end

-- The first id and its rank.
function line.front(channelId)
  local front = redis.call('ZRANGE', keys.gate('line', channelId), '0', '0', 'WITHSCORES')
  return front[1], tonumber(front[2])
end

function line.first(channelId, count)
  return redis.call('ZRANGE', keys.gate('line', channelId), '0', count - 1)
end

function line.lastIncidents(channelId, count)
  return redis.call(
    'ZREVRANGEBYSCORE',
    keys.gate('line', channelId),
    clock.text(BEHIND_INCIDENTS),
    0,
    'LIMIT',
    0,
    count
  )
end

function line.rankOf(channelId, id)
  return tonumber(redis.call('ZSCORE', keys.gate('line', channelId), id))
end

function line.countIncidents(channelId)
  return redis.call('ZCOUNT', keys.gate('line', channelId), '0', clock.text(BEHIND_INCIDENTS))
end

function line.isBackingOff(channelId, id)
  return redis.call('ZSCORE', keys.gate('backoff', channelId), id) ~= false
end

function line.watch(channelId)
  redis.call('ZADD', line.WATCHED, 'NX', clock.now + line.SWEEP_AFTER_MS, channelId)
end

function line.join(channelId, id, rank)
  redis.call('ZREM', keys.gate('backoff', channelId), id)
  redis.call('ZADD', keys.gate('line', channelId), 'NX', rank, id)
  line.watch(channelId)
end

function line.backOff(channelId, id, rank)
  redis.call('ZADD', keys.gate('backoff', channelId), rank, id)
end

function line.leave(channelId, id)
  redis.call('ZREM', keys.gate('line', channelId), id)
  redis.call('ZREM', keys.gate('backoff', channelId), id)
end

-- Moves ranks in a range from the backoff to the line. Says whether it got to the end.
local function moveRange(channelId, low, high)
  local backoff, asked = keys.gate('backoff', channelId), movesLeft + 1
  local found = redis.call('ZRANGEBYSCORE', backoff, low, high, 'WITHSCORES', 'LIMIT', 0, asked)
  if #found == 0 then
    return true
  end
  local moved, ranked = {}, {}
  for index = 1, #found, 2 do
    moved[#moved + 1], ranked[index], ranked[index + 1] = found[index], found[index + 1], found[index]
  end
  redis.call('ZADD', keys.gate('line', channelId), 'LT', unpack(ranked))
  redis.call('ZREM', backoff, unpack(moved))
  line.watch(channelId)
  movesLeft = math.max(0, movesLeft - #moved)
  return #moved < asked
end

-- What fails after `time` keeps its backoff, or a long flush would retry it for free.
local function flushUpTo(channelId, time)
  local isDone = moveRange(channelId, 0, line.retryRank(true, time))
    and moveRange(channelId, BEHIND_INCIDENTS, line.retryRank(false, time))
  if isDone then
    redis.call('ZREM', FLUSHING, channelId)
  else
    redis.call('ZADD', FLUSHING, time, channelId)
  end
end

-- Ends the backoff of all of a channel's deliveries: of some now, and of the rest in `continueFlush`.
function line.flush(channelId)
  flushUpTo(channelId, clock.microseconds)
end

-- Whatever is in them is lost to the gate, so only for a channel that has no deliveries left.
function line.clear(channelId)
  redis.call('UNLINK', keys.gate('line', channelId), keys.gate('backoff', channelId))
  redis.call('ZREM', FLUSHING, channelId)
end

-- Gives the channel that it worked on, if there was one.
function line.continueFlush()
  local channelId, time = unpack(redis.call('ZRANGE', FLUSHING, 0, 0, 'WITHSCORES'))
  if channelId then
    flushUpTo(channelId, tonumber(time))
  end
  return channelId
end

return line
