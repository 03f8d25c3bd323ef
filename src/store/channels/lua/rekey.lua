-- Replaces what an encryption key has made of channels. One that was written since it was read is left alone.
-- Input:  channels: a list of { id, revision, previous: its sealed text, paceKey?, senderKey?,
--         resealed?: { sealed, digest } }
-- Output: how many were changed

local channels = require('store/channels/channel')
local input = require('redis/request').input
local keyCounts = require('store/channels/key-counts')
local keys = require('redis/keys')
local pace = require('store/channels/pace')

local count = 0
for _, change in ipairs(input.channels) do
  local channel, resealed = channels.read(change.id), change.resealed
  if channel.sealed == change.previous and channel.revision == change.revision then
    if resealed then
      redis.call('HSET', keys.channel(change.id), 'sealed', resealed.sealed, 'digest', resealed.digest)
      keyCounts.change(resealed.sealed, 1)
      keyCounts.change(change.previous, -1)
    end
    if change.paceKey then
      pace.rename(channel, change.paceKey)
    end
    if change.senderKey then
      redis.call('HSET', keys.channel(change.id), 'senderKey', change.senderKey)
    end
    count = count + 1
  end
end
return cjson.encode(count)
