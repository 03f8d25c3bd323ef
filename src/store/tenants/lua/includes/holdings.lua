-- How much of Redis each tenant holds, and what it may still add. What has no tenant is held by ''.
-- Whatever stores more only marks its tenant. store/tenants/weighing measures it; intake/give-way sets the shares.

local clock = require('redis/clock')
local hash = require('redis/hash')
local keys = require('redis/keys')
local names = require('redis/names')
local request = require('redis/request')

-- BYTES ranks all that were measured, and SPARE those that may have something to give.
local holdings =
  { CHANGED = keys.tenants('changed'), BYTES = keys.tenants('bytes'), SPARE = keys.tenants('spare') }

local DAY_MS = 24 * 3600000

local isTouched, shares = {}, nil

function holdings.touch(holder)
  if holder and not isTouched[holder] then
    isTouched[holder] = true
    redis.call('SADD', holdings.CHANGED, holder)
  end
end

-- `share` is `waiting`, past which less is kept waiting, or `all`, past which nothing is added.
function holdings.isPast(share, tenant)
  shares = shares or hash.read(request.STATE, 'waitingShare', 'allShare')
  local most = tonumber(shares[share .. 'Share'])
  local isPast = most and (tonumber(redis.call('ZSCORE', holdings.BYTES, tenant or '')) or 0) > most
  -- Some of it may have run out since.
  holdings.touch(isPast and tenant)
  return isPast
end

-- Why it may add nothing, if that is so. What has no tenant is the operator's own, and waits for room instead.
function holdings.refusalOf(tenant)
  if tenant and holdings.isPast('all', tenant) then
    local message = 'Redis is short of memory, and tenant %s holds more than its share, so nothing new is '
      .. 'stored for it. Close its incidents, delete or mend its channels, or raise maxmemory.'
    return { code = 'backlog_full', message = string.format(message, tenant) }
  end
end

-- By holder, how many deliveries were pruned on a day and left their entries in intake/seen.
local function seenKey(daysAgo)
  return keys.seen('pruned:' .. math.floor(clock.now / DAY_MS) - daysAgo)
end

function holdings.leaveSeen(holder, acceptedAt)
  if acceptedAt > clock.now - DAY_MS then
    local key = seenKey(0)
    if redis.call('HINCRBY', key, names.digest(holder), 1) == 1 then
      redis.call('PEXPIRE', key, clock.lifetime(2 * DAY_MS))
    end
  end
end

function holdings.countSeen(holder)
  local function countOf(daysAgo)
    return tonumber(redis.call('HGET', seenKey(daysAgo), names.digest(holder))) or 0
  end
  return countOf(0) + countOf(1) * (1 - clock.now % DAY_MS / DAY_MS)
end

function holdings.forget(tenant)
  redis.call('SREM', holdings.CHANGED, tenant)
  redis.call('ZREM', holdings.BYTES, tenant)
  redis.call('ZREM', holdings.SPARE, tenant)
end

return holdings
