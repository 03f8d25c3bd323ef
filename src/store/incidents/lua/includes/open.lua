-- The lists of open incidents, by when each was first seen: the fleet's, and each tenant's.

local hash = require('redis/hash')
local keys = require('redis/keys')
local listing = require('redis/listing')
local names = require('redis/names')
local tenants = require('store/tenants/tenant')

-- Longer than a yearly job's wait for its next run.
local open = { KEPT_MS = 400 * 24 * 3600000 }

function open.list(tenant)
  return tenant and keys.tenant('incidents', tenant) or keys.incidents('open')
end

function open.add(jobId)
  if redis.call('ZSCORE', open.list(), jobId) then
    return
  end
  local position, tenant = listing.append(open.list(), jobId), names.tenantOf(jobId)
  if tenant then
    redis.call('ZADD', open.list(tenant), position, jobId)
    tenants.register(tenant)
  end
end

-- Whether the job's latest run, as far as is known, has failed.
function open.isDown(jobId)
  local incident = hash.read(keys.incident(jobId), 'failures', 'successes')
  return incident.failures ~= nil and not incident.successes
end

-- Forgets the incident, and says whether there was one.
function open.close(jobId)
  redis.call('ZREM', open.list(), jobId)
  redis.call('ZREM', open.list(names.tenantOf(jobId)), jobId)
  return redis.call('UNLINK', keys.incident(jobId)) == 1
end

return open
