-- Finds the channels that were stored from these very definitions, and moves their dates as storing them again would.
-- Input:  channels: a list of { id, fingerprint, enqueuedAt? }
-- Output: whether each was. A damaged one was not

local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')

local known = {}
for index, channel in ipairs(input.channels) do
  local key, definedAt = keys.channel(channel.id), clock.dateOf(channel.enqueuedAt)
  local stored = redis.pcall('HMGET', key, 'fingerprint', 'definedAt')
  known[index] = stored[1] == channel.fingerprint
  if known[index] and definedAt > tonumber(stored[2]) then
    redis.call('HSET', key, 'definedAt', clock.text(definedAt))
  end
end
return cjson.encode(known)
