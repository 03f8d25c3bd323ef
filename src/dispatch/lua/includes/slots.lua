-- Attempts in flight. Each holds a lease on its channel, and one on each share that the channel draws on: its
-- tenant's slots, its host's, the pool of slow and failing channels, and its provider's rate. Leases run out, so a
-- killed worker keeps none. `limits` is { channel, tenant: the settings' slots for each, providers: as in dispatch/rates }.

local clock = require('redis/clock')
local health = require('store/channels/health')
local hosts = require('dispatch/hosts')
local keys = require('redis/keys')
local rates = require('dispatch/rates')
local tenants = require('store/tenants/tenant')

local slots = {}

local POOL = 'pool'
local FEW = 8

local fleetSlots

local function partOfFleet(divisor)
  fleetSlots = fleetSlots or tonumber(redis.call('GET', keys.fleet('slots'))) or 0
  return math.floor(fleetSlots / divisor)
end

function slots.tenantShare(tenant)
  return 'tenant:' .. tenant
end

-- A host's own few slots, and its part of the pool.
function slots.hostShares(host)
  return 'host:' .. host, 'pooled-host:' .. host
end

function slots.isUnwell(channel)
  return channel.failures > 0 or channel.isSlow ~= nil
end

-- A channel that has just answered quickly is not held to what others meet on its host, and does not speak for them.
function slots.dependsOnHost(channel)
  return slots.isUnwell(channel) or not health.isProven(channel)
end

local function sizeOf(share, limits)
  local kind, owner = string.match(share, '^([%a-]+):?(.*)$')
  if kind == 'tenant' then
    return tonumber(tenants.read(owner).concurrency) or limits.tenant
  elseif kind == 'rate' then
    return rates.sizeOf(share, limits)
  elseif share == POOL then
    return math.max(1, partOfFleet(2))
  elseif hosts.speedOf(owner) == 'quick' then
    return math.huge
  end
  return kind == 'host' and FEW or math.max(FEW, limits.channel, partOfFleet(4))
end

local function countLeases(key)
  return redis.call('ZCOUNT', key, clock.text(clock.now), '+inf')
end

function slots.freeInChannel(channel, limits)
  return (health.isProven(channel) and limits.channel or 1) - countLeases(keys.gate('leases', channel.id))
end

function slots.freeInShare(share, limits)
  return sizeOf(share, limits) - countLeases(keys.share(share, 'leases'))
end

local function standsInLine(channel, share)
  return redis.call('ZSCORE', keys.share(share, 'line'), channel.id) ~= false
end

-- From the narrowest to the widest. A channel that has turned from its slow host's own slots to the pool stays there.
function slots.sharesOf(channel, limits, isTest)
  local shares = {}
  if channel.tenant and not isTest then
    shares[1] = slots.tenantShare(channel.tenant)
  end
  if slots.dependsOnHost(channel) and not isTest then
    local host = hosts.of(channel)
    local speed, own, pooled = hosts.speedOf(host), slots.hostShares(host)
    local isPooled = slots.isUnwell(channel)
      or speed == 'slow'
        and (slots.freeInShare(own, limits) <= 0 or standsInLine(channel, pooled) or standsInLine(
          channel,
          POOL
        ))
    shares[#shares + 1] = speed ~= 'quick' and (isPooled and pooled or own) or nil
    shares[#shares + 1] = isPooled and POOL or nil
  end
  rates.addShares(shares, channel, limits)
  return shares
end

local function takeLease(key, id, leaseMs)
  redis.call('ZADD', key, clock.text(clock.now + leaseMs), id)
  redis.call('PEXPIRE', key, clock.lifetime(leaseMs))
end

-- A test send takes no slot of its channel.
function slots.take(channelId, shares, id, leaseMs, isTest)
  if not isTest then
    takeLease(keys.gate('leases', channelId), id, leaseMs)
  end
  for _, share in ipairs(shares) do
    if rates.isRate(share) then
      rates.hold(share, id, leaseMs)
    else
      takeLease(keys.share(share, 'leases'), id, leaseMs)
    end
  end
end

-- `restOf` is from `rates.restAfter`, if it is known how the request ended.
function slots.release(channelId, shares, id, restOf)
  redis.call('ZREM', keys.gate('leases', channelId), id)
  for _, share in ipairs(shares) do
    redis.call('ZREM', keys.share(share, 'leases'), id)
    if rates.isRate(share) then
      rates.rest(share, id, restOf)
    end
  end
end

return slots
