-- A channel as it is shown.

local channels = require('store/channels/channel')
local clock = require('redis/clock')
local hash = require('redis/hash')
local health = require('store/channels/health')
local keys = require('redis/keys')
local names = require('redis/names')
local tenants = require('store/tenants/tenant')

-- Gives JSON's null for a channel that is not stored. Reasons are JSON text, and times are in milliseconds.
return function(id)
  local channel = channels.read(id)
  if not channel.sealed then
    return cjson.null
  end
  -- stylua: ignore
  local shown = hash.read(keys.channel(id),
    'status', 'statusSince', 'offSince', 'lastSuccessAt', 'lastFailure', 'lastFailureAt', 'signed', 'fallback')
  local closedReason, present = channels.closedReason(channel), health.of(channel)
  local own = {
    status = present,
    since = clock.toWall(tonumber(shown.statusSince) or 0),
    reason = present ~= 'active' and channel.reason or cjson.null,
  }
  return {
    id = names.idOf(id),
    tenant = channel.tenant,
    type = channel.type,
    name = channel.name or cjson.null,
    status = closedReason and 'disabled' or own.status,
    status_since = closedReason and shown.status == 'disabled' and clock.toWall(
      tonumber(shown.offSince) or 0
    ) or own.since,
    reason = closedReason and cjson.encode(closedReason) or own.reason,
    health = own,
    disabled = channel.disabled ~= nil,
    suspended = tenants.closedReason(channel.tenant) ~= nil,
    last_failure = shown.lastFailure
        and { at = clock.toWall(tonumber(shown.lastFailureAt)), reason = shown.lastFailure }
      or cjson.null,
    last_success_at = shown.lastSuccessAt and clock.toWall(math.floor(shown.lastSuccessAt / 1000))
      or cjson.null,
    pending = redis.call('ZCARD', keys.line(id)),
    signed = shown.signed == '1',
    fallback = shown.fallback or cjson.null,
    destination = channel.destination,
  }
end
