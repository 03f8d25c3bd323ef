-- The fleet's one clock: Redis's, unless the caller gives the time.

local request = require('redis/request')

local redisTime = redis.call('TIME')
local redisMicroseconds = redisTime[1] * 1000000 + redisTime[2]
local microseconds = request.givenMicroseconds or redisMicroseconds
local clock = { microseconds = microseconds, now = math.floor(microseconds / 1000) }
local lead = clock.now - math.floor(redisMicroseconds / 1000)

local texts = {}

-- A time as Redis takes it. Redis itself is slow to convert a number, and a batch passes the same few many times.
function clock.text(time)
  texts[time] = texts[time] or string.format('%d', time)
  return texts[time]
end

-- The expiry to give a key that is to last this long by our clock.
function clock.lifetime(milliseconds)
  return clock.text(milliseconds + lead)
end

function clock.timeLeft(key)
  local left = redis.call('PTTL', key)
  return left > 0 and math.max(0, left - lead) or 0
end

return clock
