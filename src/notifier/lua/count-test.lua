-- Counts a test send, unless its channel or its tenant has had its share.
-- Input:  channel, withinMs, mostPerChannel, mostPerTenant
-- Output: 0, or how many milliseconds it is until another is allowed

local clock = require('runtime/clock')
local input = require('runtime/request').input
local keys = require('runtime/keys')
local names = require('runtime/names')

local tenant = names.tenantOf(input.channel)
local limits = { [keys.recent('channel-tests', input.channel)] = input.mostPerChannel }
if tenant then
  limits[keys.recent('tenant-tests', tenant)] = input.mostPerTenant
end

local waitMs = 0
for key, most in pairs(limits) do
  if (tonumber(redis.call('GET', key)) or 0) >= most then
    waitMs = math.max(waitMs, clock.timeLeft(key))
  end
end
for key in pairs(waitMs == 0 and limits or {}) do
  if clock.timeLeft(key) == 0 then
    redis.call('SET', key, 0, 'PX', clock.lifetime(input.withinMs))
  end
  redis.call('INCR', key)
end
return cjson.encode(waitMs)
