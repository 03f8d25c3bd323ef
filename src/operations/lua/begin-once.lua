-- Begins an operator's action, unless its subject has had one since the operator saw it.
-- Input:  subject, shown?: a microsecond, as `now` gives it; leaseMs, keptMs
-- Output: { state: `begun`, asOf: when it was shown, as a wall time }, { state: `done`, outcome },
--         or { state: `running` or `forgotten` }

local clock = require('redis/clock')
local hash = require('redis/hash')
local keys = require('redis/keys')
local request = require('redis/request')

local input = request.input
local key, shown = keys.allowance('action', input.subject), tonumber(input.shown) or clock.microseconds
local latest = hash.read(key, 'runsUntil', 'endedAt', 'outcome')
if shown / 1000 + input.keptMs < clock.now then
  return cjson.encode({ state = 'forgotten' })
elseif (tonumber(latest.endedAt) or 0) > shown then
  return cjson.encode({ state = 'done', outcome = latest.outcome })
elseif (tonumber(latest.runsUntil) or 0) > clock.now then
  return cjson.encode({ state = 'running' })
end
-- A full Redis is when an operator most needs to act.
request.overfill()
redis.call('HSET', key, 'runsUntil', clock.text(clock.now + input.leaseMs))
redis.call('PEXPIRE', key, clock.lifetime(input.keptMs))
return cjson.encode({ state = 'begun', asOf = clock.toWall(math.floor(shown / 1000)) })
