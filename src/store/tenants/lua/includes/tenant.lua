-- A tenant's record. Each function also takes nil, for what has no tenant.

local clock = require('redis/clock')
local hash = require('redis/hash')
local holdings = require('store/tenants/holdings')
local keys = require('redis/keys')
local listing = require('redis/listing')

local tenants = {}

local NONE = {}

local records, erasures = {}, {}

-- It is read once in a script. `erasing` names the part of its erasure that is under way.
function tenants.read(tenant)
  if tenant and not records[tenant] then
    records[tenant] =
      hash.read(keys.tenant('record', tenant), 'suspended', 'concurrency', 'erasing', 'mutedUntil')
  end
  return records[tenant] or NONE
end

function tenants.exists(tenant)
  return redis.call('ZSCORE', keys.tenants('all'), tenant) ~= false
end

-- For whatever is about to be stored for it.
function tenants.register(tenant)
  holdings.touch(tenant)
  if tenant and not tenants.exists(tenant) then
    listing.append(keys.tenants('all'), tenant)
    redis.call('ZADD', keys.tenants('backlog'), 'NX', 0, tenant)
  end
end

-- `second` is '' to end the mute.
function tenants.mute(tenant, second)
  tenants.register(tenant)
  local isMuted = 1000 * (tonumber(tenants.read(tenant).mutedUntil) or 0) > clock.now
  hash.write(
    keys.tenant('record', tenant),
    { mutedUntil = second, mutedAt = not isMuted and clock.now or nil }
  )
  records[tenant] = nil
end

-- Why none of its channels takes deliveries, if that is so.
function tenants.closedReason(tenant)
  local record = tenants.read(tenant)
  if record.suspended or record.erasing then
    local what = record.erasing and ' is being erased.' or ' was suspended by an operator.'
    return { code = 'tenant_suspended', message = 'Tenant ' .. tenant .. what }
  end
end

-- The microsecond at which its latest erasure ended, or 0.
function tenants.erasedAt(tenant)
  if tenant and not erasures[tenant] then
    erasures[tenant] = tonumber(redis.call('HGET', keys.erased(tenant), 'at')) or 0
  end
  return erasures[tenant] or 0
end

-- Whether nothing may be stored of a message. `enqueuedAt` is set if it has waited in the inbox.
function tenants.isErased(tenant, enqueuedAt)
  local isOlder = enqueuedAt
    and tenant
    and clock.fromWall(enqueuedAt) < math.floor(tenants.erasedAt(tenant) / 1000)
  return isOlder or tenants.read(tenant).erasing ~= nil
end

-- Notes a key that no other list would lead an erasure to. Each note drops up to two whose keys have run out.
function tenants.own(tenant, key)
  if not tenant then
    return
  end
  holdings.touch(tenant)
  local owned = keys.tenant('keys', tenant)
  for _, other in ipairs(redis.call('SRANDMEMBER', owned, 2)) do
    if redis.call('EXISTS', other) == 0 then
      redis.call('SREM', owned, other)
    end
  end
  redis.call('SADD', owned, key)
end

return tenants
