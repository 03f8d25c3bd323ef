-- How many deliveries each tenant has pending, and how many of those are failures and recoveries. What has no
-- tenant is counted as ''. The second count is only a guide: it may run high until the first comes down to 0.

local keys = require('redis/keys')

local tenantBacklog = {}

-- DETAILS has the second count, and the id of a backlog's latest delivery of each kind.
local ALL, DETAILS = keys.tenants('backlog'), keys.tenants('backlog-details')

function tenantBacklog.kindOf(tenant, isOrdered)
  return (isOrdered and 'ordered\t' or 'other\t') .. (tenant or '')
end

function tenantBacklog.latest(kind)
  return redis.call('HGET', DETAILS, kind)
end

function tenantBacklog.keepLatest(kind, deliveryId)
  redis.call('HSET', DETAILS, kind, deliveryId)
end

local function dropDetails(name)
  redis.call('HDEL', DETAILS, name, tenantBacklog.kindOf(name, true), tenantBacklog.kindOf(name, false))
end

-- Gives the new counts: the second only for `isOrdered`.
function tenantBacklog.change(tenant, change, isOrdered)
  local name = tenant or ''
  local all = tonumber(redis.call('ZINCRBY', ALL, change, name))
  if all > 0 then
    return all, isOrdered and math.min(all, redis.call('HINCRBY', DETAILS, name, change))
  end
  dropDetails(name)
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
  dropDetails(tenant)
end

return tenantBacklog
