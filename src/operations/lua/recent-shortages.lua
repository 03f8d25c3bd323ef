-- What workers have lately lacked.
-- Input:  shortages: the names to look for
-- Output: a list of those that are on record

local input = require('redis/request').input
local keys = require('redis/keys')

local found = {}
for _, shortage in ipairs(input.shortages) do
  if redis.call('EXISTS', keys.shortage(shortage)) == 1 then
    table.insert(found, shortage)
  end
end
return cjson.encode(found)
