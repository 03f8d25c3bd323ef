-- Finds the channels that were stored from these very definitions, and moves their dates as storing them again would.
-- Input:  ids, and for each of them in fingerprints and dates: its own, and its enqueuedAt or false
-- Output: whether each was. A damaged one was not

local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')

local known = {}
for index, id in ipairs(input.ids) do
  local key, definedAt = keys.channel(id), clock.dateOf(input.dates[index])
  local stored = redis.pcall('HMGET', key, 'fingerprint', 'definedAt')
  local storedAt = tonumber(stored[2])
  known[index] = storedAt ~= nil and stored[1] == input.fingerprints[index]
  if known[index] and definedAt > storedAt then
    redis.call('HSET', key, 'definedAt', clock.text(definedAt))
  end
end
return cjson.encode(known)
