-- A tenant as it is shown, but for its bytes.

local clock = require('redis/clock')
local hash = require('redis/hash')
local keys = require('redis/keys')
local lists = require('store/channels/lists')
local tenantBacklog = require('store/tenants/backlog')
local tenants = require('store/tenants/tenant')

local function shown(time)
  return time and clock.toWall(tonumber(time)) or cjson.null
end

return function(tenant)
  local mutedUntil = 1000 * (tonumber(tenants.read(tenant).mutedUntil) or 0)
  local isMuted, since =
    mutedUntil > clock.now, hash.read(keys.tenant('record', tenant), 'suspendedAt', 'mutedAt')
  return {
    id = tenant,
    status = tenants.closedReason(tenant) and 'suspended' or 'active',
    channels = redis.call('ZCARD', lists.key('all', tenant)),
    pending = tenantBacklog.count(tenant),
    concurrency = tonumber(tenants.read(tenant).concurrency) or cjson.null,
    suspended_since = shown(since.suspendedAt),
    muted_since = shown(isMuted and since.mutedAt),
    muted_until = shown(isMuted and mutedUntil),
  }
end
