-- Counts a test send, unless its channel or its tenant has had its share.
-- Input:  channel, withinMs, mostPerChannel, mostPerTenant
-- Output: 0, or how many milliseconds it is until another is allowed

local allowance = require('redis/allowance')
local input = require('redis/request').input
local keys = require('redis/keys')
local names = require('redis/names')

local tenant = names.tenantOf(input.channel)
local limits = { [keys.allowance('channel-tests', input.channel)] = input.mostPerChannel }
if tenant then
  limits[keys.allowance('tenant-tests', tenant)] = input.mostPerTenant
end

local waitMs = 0
for key, most in pairs(limits) do
  waitMs = math.max(waitMs, allowance.waitFor(key, most))
end
for key in pairs(waitMs == 0 and limits or {}) do
  allowance.spend(key, input.withinMs)
end
return cjson.encode(waitMs)
