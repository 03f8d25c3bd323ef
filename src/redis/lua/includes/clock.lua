-- The fleet's one clock, which never steps back. It is Redis's, plus a lead that grows by as much as that is set back.
-- Every stored time and every wait is on this clock. Times for people, and BullMQ's own, are on Redis's: the wall.

local request = require('redis/request')

-- A smaller step is only waited out. The time is stored at least this often, by whatever script runs.
local TOLERATED_MICROSECONDS = 100000

local redisTime = redis.call('TIME')
local redisMicroseconds = redisTime[1] * 1000000 + redisTime[2]
local wall, last = request.givenMicroseconds or redisMicroseconds, tonumber(request.lastTime) or 0
local leadMs = tonumber(request.lead) or 0
if last - wall - leadMs * 1000 > TOLERATED_MICROSECONDS then
  leadMs = math.ceil((last - wall) / 1000)
end

local microseconds = math.max(wall + leadMs * 1000, last + 1)
local clock = { microseconds = microseconds, now = math.floor(microseconds / 1000), leadMs = leadMs }
local latest, texts = microseconds, {}

-- A number as Redis takes it. Redis itself is slow to convert one, and a batch passes the same few many times.
function clock.text(number)
  texts[number] = texts[number] or string.format('%d', number)
  return texts[number]
end

-- A microsecond that is later than all that came before. `clock.save` must follow.
function clock.unique()
  latest = latest + 1
  return latest
end

function clock.peek()
  return latest + 1
end

-- Says whether Redis took it, which it does not when it is full.
function clock.save()
  return type(redis.pcall('HSET', request.STATE, 'time', clock.text(latest), 'lead', clock.text(leadMs)))
    == 'number'
end

if request.format and (microseconds - last > TOLERATED_MICROSECONDS or leadMs ~= tonumber(request.lead)) then
  clock.save()
end

function clock.toWall(time)
  return time - leadMs
end

function clock.fromWall(time)
  return time + leadMs
end

-- When a message was sent, or else now. A producer's clock that runs ahead must not shut out later writes.
function clock.dateOf(enqueuedAt)
  return math.min(clock.fromWall(enqueuedAt or math.huge), clock.now)
end

-- The expiry to give a key that is needed for this long. It only frees the memory: no wait goes by it.
function clock.lifetime(milliseconds)
  return clock.text(milliseconds + math.floor((wall - redisMicroseconds) / 1000))
end

return clock
