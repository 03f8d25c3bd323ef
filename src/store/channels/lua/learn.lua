-- Keeps what a provider said of a channel beside its definition.
-- Input:  id, revision, learned, maskedDestination, paceKey, paceMs, addresses
-- Output: false, with nothing stored, if the channel has changed since that revision

local clock = require('redis/clock')
local hash = require('redis/hash')
local input = require('redis/request').input
local keys = require('redis/keys')

local key = keys.channel(input.id)
if redis.call('HGET', key, 'revision') ~= input.revision then
  return cjson.encode(false)
end
hash.write(key, {
  learned = input.learned,
  revision = string.format('%x', clock.unique()),
  destination = input.maskedDestination,
  paceKey = input.paceKey,
  paceMs = input.paceMs,
  address = input.addresses[1],
})
clock.save()
return cjson.encode(true)
