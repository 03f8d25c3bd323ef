-- Reading a stored channel.

local clock = require('redis/clock')
local hash = require('redis/hash')
local keys = require('redis/keys')
local names = require('redis/names')
local tenants = require('store/tenants/tenant')

local channels = {}

-- These fields, and those that `channels.closedReason` needs. A channel that is not stored has no `sealed`.
function channels.readFields(id, ...)
  local channel = hash.read(keys.channel(id), 'sealed', 'disabled', 'deletedAt', ...)
  channel.id = id
  return channel
end

-- All that the dispatcher goes by, and any further fields.
function channels.read(id, ...)
  -- stylua: ignore
  local channel = channels.readFields(id, 'type', 'learned', 'revision', 'paceKey', 'paceMs', 'failures',
    'succeededAt', 'probeAt', 'goneUntil', 'reason', 'isSlow', 'destination', 'senderKey', 'logsIn', 'digestLimit',
    'isBroken', 'downUntil', 'name', 'refusals', 'doubts', 'provider', ...)
  channel.tenant = names.tenantOf(id)
  channel.provider = channel.provider or channel.type
  channel.paceMs = tonumber(channel.paceMs) or 0
  channel.failures = tonumber(channel.failures) or 0
  return channel
end

-- Why this channel takes no deliveries, if it does not. A disabled one still takes a test send.
function channels.closedReason(channel, isTest)
  local suspension = tenants.closedReason(names.tenantOf(channel.id))
  if suspension then
    return suspension
  elseif not channel.sealed then
    local what = channel.deletedAt and ' was deleted.'
      or ' is not stored. Store it, or send its whole definition.'
    return { code = 'unknown_channel', message = 'Channel ' .. names.idOf(channel.id) .. what }
  elseif channel.disabled and not isTest then
    local message = 'Channel ' .. names.idOf(channel.id) .. ' was disabled by an operator.'
    return { code = 'channel_disabled', message = message }
  end
end

-- Whether its provider has lately called it gone, so that it is left alone.
function channels.isGone(channel)
  return (tonumber(channel.goneUntil) or 0) > clock.now
end

return channels
