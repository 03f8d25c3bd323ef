-- A tenant as it is shown.

local lists = require('channels/lists')
local tenantBacklog = require('tenants/backlog')
local tenants = require('tenants/tenant')

return function(tenant)
  return {
    id = tenant,
    status = tenants.closedReason(tenant) and 'suspended' or 'active',
    channels = redis.call('ZCARD', lists.key('all', tenant)),
    pending = tenantBacklog.count(tenant),
    concurrency = tonumber(tenants.read(tenant).concurrency) or cjson.null,
  }
end
