-- Every limit is a sorted set of those that hold it, by when each hold ends. An attempt's hold ends when it is
-- settled, or by itself after the attempt's deadline. A rest or a pause is a hold that only time ends.

local clock = require('redis/clock')
local keys = require('redis/keys')
local later = require('redis/later')

local holds = { PAUSE = 'pause' }

-- Each limit's holders are counted once in a script. So all that ends holds comes before all that counts them.
local counts = {}

function holds.count(name)
  counts[name] = counts[name] or redis.call('ZCOUNT', keys.holds(name), '(' .. clock.text(clock.now), '+inf')
  return counts[name]
end

-- When it will have fewer than `size` holders, at the latest.
function holds.freeAt(name, size)
  later.flush()
  return tonumber(redis.call('ZREVRANGE', keys.holds(name), size - 1, size - 1, 'WITHSCORES')[2]) or clock.now
end

function holds.endOf(name, holder)
  return tonumber(redis.call('ZSCORE', keys.holds(name), holder)) or 0
end

-- For a new holder. This and `holds.release` take effect at `later.flush`.
function holds.take(name, holder, endsAt)
  later.add('ZADD', keys.holds(name), clock.text(endsAt), holder)
  counts[name] = counts[name] and counts[name] + 1
end

-- For a hold that nobody may be there to end. It drops those that are over, and the key goes after the last.
function holds.takeFor(name, holder, milliseconds)
  redis.call('ZREMRANGEBYSCORE', keys.holds(name), '-inf', clock.text(clock.now))
  local added = redis.call('ZADD', keys.holds(name), 'GT', 'CH', clock.text(clock.now + milliseconds), holder)
  counts[name] = counts[name] and counts[name] + added
  redis.call('PEXPIRE', keys.holds(name), clock.lifetime(holds.freeAt(name, 1) - clock.now + 1))
end

function holds.release(name, holder)
  later.add('ZREM', keys.holds(name), holder)
end

return holds
