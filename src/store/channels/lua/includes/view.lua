-- A channel as it is shown.

local channels = require('store/channels/channel')
local clock = require('redis/clock')
local hash = require('redis/hash')
local keys = require('redis/keys')
local names = require('redis/names')

-- Gives JSON's null for a channel that is not stored. `reason` is JSON text, and times are in milliseconds.
return function(id)
  local channel = channels.read(id)
  if not channel.sealed then
    return cjson.null
  end
  local shown = hash.read(keys.channel(id), 'status', 'statusSince', 'lastSuccessAt', 'signed', 'fallback')
  local closedReason = channels.closedReason(channel)
  local reason = closedReason and cjson.encode(closedReason) or shown.status ~= 'active' and channel.reason
  return {
    id = names.idOf(id),
    tenant = channel.tenant,
    type = channel.type,
    name = channel.name or cjson.null,
    status = closedReason and 'disabled' or shown.status,
    status_since = clock.toWall(tonumber(shown.statusSince) or 0),
    reason = reason or cjson.null,
    last_success_at = shown.lastSuccessAt and clock.toWall(math.floor(shown.lastSuccessAt / 1000))
      or cjson.null,
    pending = redis.call('ZCARD', keys.line(id)),
    signed = shown.signed == '1',
    fallback = shown.fallback or cjson.null,
    destination = channel.destination,
  }
end
