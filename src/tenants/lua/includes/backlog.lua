-- How many deliveries each tenant has pending, and how many of those are failures and recoveries. What has no
-- tenant is counted as ''. The second count is only a guide: it may run high until the first comes down to 0.

local keys = require('runtime/keys')

local tenantBacklog = {}

local ALL, ORDERED = keys.tenants('backlog'), keys.tenants('ordered-backlog')

-- Gives the new counts: the second only for `isOrdered`.
function tenantBacklog.change(tenant, change, isOrdered)
  local name = tenant or ''
  local all = tonumber(redis.call('ZINCRBY', ALL, change, name))
  if all > 0 then
    return all, isOrdered and math.min(all, redis.call('HINCRBY', ORDERED, name, change))
  end
  redis.call('HDEL', ORDERED, name)
  if not tenant or all < 0 then
    redis.call('ZREM', ALL, name)
  end
  return 0, 0
end

function tenantBacklog.count(tenant)
  return tonumber(redis.call('ZSCORE', ALL, tenant)) or 0
end

function tenantBacklog.forget(tenant)
  redis.call('ZREM', ALL, tenant)
  redis.call('HDEL', ORDERED, tenant)
end

return tenantBacklog
