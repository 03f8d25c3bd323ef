-- A tenant as it is shown.

local lists = require('store/channels/lists')
local tenantBacklog = require('store/tenants/backlog')
local tenants = require('store/tenants/tenant')

return function(tenant)
  return {
    id = tenant,
    status = tenants.closedReason(tenant) and 'suspended' or 'active',
    channels = redis.call('ZCARD', lists.key('all', tenant)),
    pending = tenantBacklog.count(tenant),
    concurrency = tonumber(tenants.read(tenant).concurrency) or cjson.null,
  }
end
