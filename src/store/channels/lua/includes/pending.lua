-- The ids of each channel's unfinished deliveries, by which they are counted and found for a digest.

local keys = require('redis/keys')
local names = require('redis/names')
local tenantBacklog = require('store/tenants/backlog')

local pending = {}

-- Gives the tenant's counts, as `tenantBacklog.change` does.
function pending.add(channelId, deliveryId, isOrdered)
  local added = redis.call('SADD', keys.gate('pending', channelId), deliveryId)
  return tenantBacklog.change(names.tenantOf(channelId), added, isOrdered)
end

function pending.remove(channelId, deliveryId, isOrdered)
  if redis.call('SREM', keys.gate('pending', channelId), deliveryId) == 1 then
    tenantBacklog.change(names.tenantOf(channelId), -1, isOrdered)
  end
end

function pending.clear(channelId)
  local key = keys.gate('pending', channelId)
  tenantBacklog.change(names.tenantOf(channelId), 0 - redis.call('SCARD', key))
  redis.call('UNLINK', key)
end

-- What the first release accepted is not in the set, but nearly all that waits is in the line or the backoff.
function pending.count(channelId)
  local waiting = redis.call('ZCARD', keys.gate('line', channelId))
    + redis.call('ZCARD', keys.gate('backoff', channelId))
  return math.max(redis.call('SCARD', keys.gate('pending', channelId)), waiting)
end

function pending.sample(channelId, size)
  return redis.call('SRANDMEMBER', keys.gate('pending', channelId), size)
end

-- A delivery stays in the set if the first release finishes it, or it is removed by hand. Gives how many of a
-- sample were such, and are now out.
function pending.mend(channelId, sampleSize, isUnfinished)
  local removed = 0
  for _, id in ipairs(pending.sample(channelId, sampleSize)) do
    if not isUnfinished(id) then
      pending.remove(channelId, id)
      removed = removed + 1
    end
  end
  return removed
end

return pending
