-- A tenant as it is shown.

local clock = require('redis/clock')
local lists = require('store/channels/lists')
local tenantBacklog = require('store/tenants/backlog')
local tenants = require('store/tenants/tenant')

return function(tenant)
  local mutedUntil = 1000 * (tonumber(tenants.read(tenant).mutedUntil) or 0)
  return {
    id = tenant,
    status = tenants.closedReason(tenant) and 'suspended' or 'active',
    channels = redis.call('ZCARD', lists.key('all', tenant)),
    pending = tenantBacklog.count(tenant),
    concurrency = tonumber(tenants.read(tenant).concurrency) or cjson.null,
    muted_until = mutedUntil > clock.now and clock.toWall(mutedUntil) or cjson.null,
  }
end
