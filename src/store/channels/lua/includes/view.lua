-- A channel as it is shown.

local channels = require('store/channels/channel')
local clock = require('redis/clock')
local health = require('store/channels/health')
local keys = require('redis/keys')
local names = require('redis/names')
local tenants = require('store/tenants/tenant')

-- Gives JSON's null for a channel that is not stored. Reasons are JSON text, and times are in milliseconds.
return function(id)
  -- stylua: ignore
  local channel = channels.read(id,
    'status', 'statusSince', 'offSince', 'lastSuccessAt', 'lastFailure', 'lastFailureAt', 'signed', 'fallback')
  if not channel.sealed then
    return cjson.null
  end
  local closedReason, present = channels.closedReason(channel), health.of(channel)
  local isOff = closedReason and channel.status == 'disabled'
  local own = {
    status = present,
    since = clock.toWall(tonumber(channel.statusSince) or 0),
    reason = present ~= 'active' and channel.reason or cjson.null,
  }
  return {
    id = names.idOf(id),
    tenant = channel.tenant,
    type = channel.type,
    name = channel.name or cjson.null,
    status = closedReason and 'disabled' or own.status,
    status_since = isOff and clock.toWall(tonumber(channel.offSince) or 0) or own.since,
    reason = closedReason and cjson.encode(closedReason) or own.reason,
    health = own,
    disabled = channel.disabled ~= nil,
    suspended = tenants.closedReason(channel.tenant) ~= nil,
    last_failure = channel.lastFailure
        and { at = clock.toWall(tonumber(channel.lastFailureAt)), reason = channel.lastFailure }
      or cjson.null,
    last_success_at = channel.lastSuccessAt and clock.toWall(math.floor(channel.lastSuccessAt / 1000))
      or cjson.null,
    pending = redis.call('ZCARD', keys.line(id)),
    signed = channel.signed == '1',
    fallback = channel.fallback or cjson.null,
    destination = channel.destination,
  }
end
