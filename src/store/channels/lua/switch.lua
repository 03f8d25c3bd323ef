-- Enables or disables a channel.
-- Input:  id, isEnabled
-- Output: whether the channel is stored

local changes = require('store/channels/changes')
local channels = require('store/channels/channel')
local clock = require('redis/clock')
local health = require('store/channels/health')
local input = require('redis/request').input
local keys = require('redis/keys')

local channel = channels.read(input.id)
if not channel.sealed then
  return cjson.encode(false)
end
if not input.isEnabled then
  redis.call('HSET', keys.channel(input.id), 'disabled', 1)
  changes.noteChannel(input.id)
elseif channel.disabled then
  -- Enabling mends nothing, but whoever does it may have, so the next message is tried at once.
  redis.call('HDEL', keys.channel(input.id), 'disabled', 'probeAt', 'triedGoneAt')
  redis.call('HSET', keys.channel(input.id), 'enabledAt', clock.microseconds)
  health.allowTry(input.id)
end
health.updateStatus(input.id)
return cjson.encode(true)
