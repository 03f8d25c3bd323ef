-- Counts a test send toward each of its limits, unless one of them has been reached.
-- Input:  limits: [{ kind, name, most, withinMs }]
-- Output: for each, 0 or how many milliseconds it is until it allows another

local allowance = require('redis/allowance')
local input = require('redis/request').input
local keys = require('redis/keys')

local waits = {}
for index, limit in ipairs(input.limits) do
  waits[index] = allowance.waitFor(keys.allowance(limit.kind, limit.name), limit.most)
end
for _, limit in ipairs(math.max(unpack(waits)) == 0 and input.limits or {}) do
  allowance.spend(keys.allowance(limit.kind, limit.name), limit.withinMs)
end
return cjson.encode(waits)
