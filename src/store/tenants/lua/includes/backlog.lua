-- How many deliveries each tenant has pending.

local keys = require('redis/keys')

local tenantBacklog = {}

local ALL = keys.tenants('backlog')

function tenantBacklog.change(tenant, change)
  -- A replay can count for a tenant that comes to exist only later.
  if (tonumber(redis.call('ZADD', ALL, 'XX', 'INCR', change, tenant)) or 0) < 0 then
    redis.call('ZADD', ALL, 0, tenant)
  end
end

function tenantBacklog.count(tenant)
  return tonumber(redis.call('ZSCORE', ALL, tenant)) or 0
end

function tenantBacklog.forget(tenant)
  redis.call('ZREM', ALL, tenant)
end

return tenantBacklog
