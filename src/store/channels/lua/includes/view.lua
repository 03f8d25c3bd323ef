-- A channel as it is shown.

local channels = require('store/channels/channel')
local hash = require('redis/hash')
local keys = require('redis/keys')
local names = require('redis/names')
local pending = require('store/channels/pending')

-- Gives JSON's null for a channel that is not stored. `reason` is JSON text, and times are in milliseconds.
return function(id)
  local channel = channels.read(id)
  if not channel.sealed then
    return cjson.null
  end
  local shown = hash.read(keys.channel(id), 'status', 'statusSince', 'lastSuccessAt', 'signed')
  local lastSuccessAt = shown.lastSuccessAt and math.floor(shown.lastSuccessAt / 1000)
    or tonumber(channel.succeededAt)
  local closedReason = channels.closedReason(channel)
  local reason = closedReason and cjson.encode(closedReason) or shown.status ~= 'active' and channel.reason
  return {
    id = names.idOf(id),
    tenant = channel.tenant,
    type = channel.type,
    status = closedReason and 'disabled' or shown.status,
    -- The first release did not keep it, and the definition's date is the nearest that is known.
    status_since = tonumber(shown.statusSince) or math.floor(tonumber(channel.revision, 16) / 1000),
    reason = reason or cjson.null,
    last_success_at = lastSuccessAt or cjson.null,
    pending = pending.count(id),
    signed = shown.signed == '1',
    destination = channel.destination,
  }
end
