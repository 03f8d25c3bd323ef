-- A channel's line: all its unfinished deliveries, by rank. Those that are ready come first: test sends, then alerts
-- and recoveries, then every-run events, each by age. The others stand behind them, to be counted and found.

local clock = require('redis/clock')
local keys = require('redis/keys')
local later = require('redis/later')

-- A rank is one of these bands plus a time in milliseconds.
local BAND = 1e13
local line =
  { TEST = 0, FIRST = 1, EVERY_RUN = BAND, BACKING_OFF = 2 * BAND, BEHIND = 3 * BAND, AWAY = 4 * BAND }

-- The alerts' band has a second half, for the retries of a failing channel.
line.LATE = BAND / 2
-- A test send that has stood in it for this long expires.
line.TEST_WAIT_MS = 15000

local STATES = { [0] = 'ready', 'ready', 'backingOff', 'behind', 'away' }

function line.readyRank(delivery, time)
  return delivery.isTest and line.TEST or delivery.isOrdered and time or line.EVERY_RUN + time
end

function line.isReady(rank)
  return rank ~= nil and rank < line.BACKING_OFF
end

function line.stateAt(rank)
  return rank and STATES[math.floor(tonumber(rank) / BAND)] or nil
end

-- Gives `ready`, `backingOff`, `behind` an older event of its job, or `away` in an attempt or a digest; and the rank.
function line.stateOf(channelId, id)
  local rank = tonumber(redis.call('ZSCORE', keys.line(channelId), id))
  return line.stateAt(rank), rank
end

-- Both say whether the line's length has changed.
function line.put(channelId, id, rank)
  return redis.call('ZADD', keys.line(channelId), clock.text(rank), id) == 1
end

function line.remove(channelId, id)
  return redis.call('ZREM', keys.line(channelId), id) == 1
end

-- For one that is in the line. It takes effect at `later.flush`.
function line.shift(channelId, id, rank)
  later.add('ZADD', keys.line(channelId), clock.text(rank), id)
end

function line.length(channelId)
  return redis.call('ZCARD', keys.line(channelId))
end

-- Each id is followed by its rank.
function line.front(channelId, count)
  return redis.call('ZRANGE', keys.line(channelId), '0', clock.text(count - 1), 'WITHSCORES')
end

-- In these two, `high` is left out.
function line.count(channelId, low, high)
  return redis.call('ZCOUNT', keys.line(channelId), clock.text(low), '(' .. clock.text(high))
end

function line.between(channelId, low, high, count)
  return redis.call(
    'ZRANGEBYSCORE',
    keys.line(channelId),
    clock.text(low),
    '(' .. clock.text(high),
    'LIMIT',
    0,
    count
  )
end

return line
