-- Replaces what an encryption key has made of channels. One that was written since it was read is left alone.
-- Input:  channels: a list of { id, revision, previous: its sealed text, sealed, digest, paceKey?, senderKey?,
--         addresses? }; former: a list of { id, previous, sealed }
-- Output: how many were changed

local channels = require('store/channels/channel')
local hash = require('redis/hash')
local input = require('redis/request').input
local keyCounts = require('store/channels/key-counts')
local keys = require('redis/keys')

-- The destination has another name, and its wait goes on.
local function renameDestination(channel, paceKey)
  local old, new = keys.holds('destination:' .. channel.paceKey), keys.holds('destination:' .. paceKey)
  local lifetime = math.max(redis.call('PTTL', old), redis.call('PTTL', new))
  redis.call('ZUNIONSTORE', new, 2, old, new, 'AGGREGATE', 'MAX')
  redis.call('PEXPIRE', new, lifetime)
end

for _, change in ipairs(input.former) do
  local movedAt = redis.call('ZSCORE', keys.former(change.id), change.previous)
  if movedAt then
    redis.call('ZADD', keys.former(change.id), movedAt, change.sealed)
    redis.call('ZREM', keys.former(change.id), change.previous)
  end
end

local count = 0
for _, change in ipairs(input.channels) do
  local channel = channels.read(change.id)
  if channel.sealed == change.previous and channel.revision == change.revision then
    hash.write(keys.channel(change.id), {
      sealed = change.sealed,
      digest = change.digest,
      paceKey = change.paceKey,
      senderKey = change.senderKey,
      address = change.addresses and change.addresses[1],
    })
    redis.call('HDEL', keys.channel(change.id), 'fingerprint')
    keyCounts.change(change.sealed, 1)
    keyCounts.change(change.previous, -1)
    if change.paceKey then
      renameDestination(channel, change.paceKey)
    end
    count = count + 1
  end
end
return cjson.encode(count)
