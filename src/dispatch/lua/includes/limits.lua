-- The limits that a channel's attempts are held to. They take their sizes from the script's input: channelSlots,
-- tenantSlots, hostSlots, providers, and attemptMs, which only a mail that awaits its confirmation outlasts.

local clock = require('redis/clock')
local health = require('store/channels/health')
local holds = require('dispatch/holds')
local input = require('redis/request').input
local line = require('dispatch/line')
local names = require('redis/names')
local outages = require('dispatch/outages')
local rates = require('dispatch/rates')
local tenants = require('store/tenants/tenant')
local turns = require('dispatch/turns')

local limits = { KEPT = 'kept' }

-- An attempt that has been silent for this long costs little but a socket.
local HOST_HELD_MS = 1000
local KEPT_MARGIN_MS = 1000

local function attemptMsOf(channel)
  return input.attemptMs + ((input.providers[channel.provider] or {}).confirmationMs or 0)
end

-- A list of { name, size, heldMs?, outlasts? }. Without `heldMs`, attempts take no part of it, and only a pause or a
-- rest fills it. A hold that `outlasts` its attempt is ended only by time.
local function sharedBy(channel, rank)
  local isTest = rank == line.TEST
  local isPaced, attemptMs, provider =
    channel.paceMs > 0, attemptMsOf(channel), input.providers[channel.provider]
  local found = { { name = 'destination:' .. channel.paceKey, size = 1, heldMs = isPaced and attemptMs } }
  if isPaced then
    found[2] = { name = 'provider:' .. channel.provider, size = 1 }
  end
  for _, name in ipairs(provider and not isTest and rates.rationsOf(channel, rank) or {}) do
    found[#found + 1] = { name = name, size = rates.bucketOf(name).burst, heldMs = attemptMs }
  end
  if provider and provider.partySlots and not isTest then
    -- A relay may stall over one party's domains, which must leave it connections for the others.
    local party = names.digest(channel.tenant or string.match(channel.destination, '@.*'))
    found[#found + 1] = { name = 'relay:' .. party, size = provider.partySlots, heldMs = attemptMs }
  end
  for _, outage in ipairs(provider and not isTest and outages.of(channel) or {}) do
    found[#found + 1] = outage.gapMs > 0
        and { name = outage.name, size = 1, heldMs = outage.gapMs, outlasts = true }
      or nil
  end
  if provider then
    local heldMs = provider.periodMs and math.max(provider.periodMs, HOST_HELD_MS) or attemptMs
    for _, name in ipairs(rates.namesOf(channel)) do
      found[#found + 1] = { name = name, size = rates.bucketOf(name).burst, heldMs = heldMs }
    end
  elseif not channel.succeededAt and not isTest then
    -- A masked destination starts with its host, unless the channel's type has only one.
    local host = names.digest(string.match(channel.destination, '^([^/]*)/') or channel.provider)
    found[#found + 1] = { name = 'host:' .. host, size = input.hostSlots, heldMs = HOST_HELD_MS }
  end
  if channel.tenant and not isTest then
    local size = tonumber(tenants.read(channel.tenant).concurrency) or input.tenantSlots
    found[#found + 1] = { name = 'tenant:' .. channel.tenant, size = size, heldMs = attemptMs, isOwn = true }
  end
  return found
end

-- Those that hold a delivery of this rank in the channel's line.
function limits.of(channel, rank)
  local field = rank == line.TEST and 'testLimits' or rank < line.EVERY_RUN and 'alertLimits' or 'runLimits'
  channel[field] = channel[field] or sharedBy(channel, rank)
  return channel[field]
end

-- When the channel's own limit lets it go on, if that is not now. Its line counts its attempts.
function limits.restsUntil(channel)
  local probeAt = tonumber(channel.probeAt)
  if probeAt and probeAt > clock.now then
    return probeAt
  end
  channel.away = channel.away or line.count(channel.id, line.AWAY + clock.now + 1, 2 * line.AWAY)
  local slots = channel.paceMs == 0 and health.isProven(channel) and input.channelSlots or 1
  return channel.away >= slots and clock.now + input.attemptMs or nil
end

local function isRate(name)
  return string.find(name, '^rate:') ~= nil
end

-- For a channel whose turn at its tenant's slots has come while its provider's rate is full. One slot is kept until
-- that has space, or the two could pass the channel back and forth for ever.
function limits.keepSlot(name, rate, freeAt)
  if isRate(rate) and freeAt < clock.now + input.attemptMs and holds.endOf(name, limits.KEPT) == 0 then
    holds.take(name, limits.KEPT, freeAt + KEPT_MARGIN_MS)
    redis.call('ZADD', turns.TIMERS, freeAt + KEPT_MARGIN_MS, 'kept:' .. name)
  end
end

local function isFull(limit, room)
  local isKept = limit.isOwn and isRate(room) and holds.endOf(limit.name, limits.KEPT) > clock.now
  return holds.count(limit.name) >= limit.size + (isKept and 1 or 0)
end

-- The shared limit that stops the channel now: that of the room in which it stands, if that does.
function limits.obstacle(channel, rank, room)
  local first
  for _, limit in ipairs(limits.of(channel, rank)) do
    if (not first or limit.name == room) and isFull(limit, room) then
      first = limit
    end
  end
  return first
end

-- Those that keep hanging or failing get only a part of each worker.
function limits.isPooled(channel)
  return channel.failures >= health.FAILING_AFTER or (channel.failures > 0 and channel.isSlow ~= nil)
end

-- The end of the pause that the channel's receiver or provider has asked for.
function limits.pausedUntil(channel)
  local ofProvider = channel.paceMs > 0 and holds.endOf('provider:' .. channel.provider, holds.PAUSE) or 0
  return math.max(ofProvider, holds.endOf('destination:' .. channel.paceKey, holds.PAUSE))
end

-- Gives the names of what the attempt then holds. A test send takes no slot of its channel.
function limits.take(channel, id, rank)
  local isTest = rank == line.TEST
  line.shift(channel.id, id, isTest and line.AWAY or line.AWAY + clock.now + attemptMsOf(channel))
  channel.away = channel.away and not isTest and channel.away + 1 or channel.away
  local held = {}
  for _, limit in ipairs(limits.of(channel, rank)) do
    if limit.isOwn then
      if holds.count(limit.name) >= limit.size then
        holds.release(limit.name, limits.KEPT)
      end
      holds.take(limit.name, id, clock.now + limit.heldMs)
    elseif limit.heldMs then
      holds.takeFor(limit.name, id, limit.heldMs)
    end
    held[#held + 1] = limit.heldMs and not limit.outlasts and limit.name or nil
  end
  return held
end

-- The pace counts from the end of a request. `attempt` is its report, or has only its `id` and `paceMs`.
function limits.release(name, attempt)
  holds.release(name, attempt.id)
  local kind = string.match(name, '^%a+')
  if kind == 'destination' or kind == 'rate' then
    local holder = attempt.id .. clock.text(clock.now)
    local restMs = kind == 'rate' and rates.restAfter(name, holder, attempt) or attempt.paceMs
    if restMs > 0 then
      holds.takeFor(name, holder, restMs)
    end
  end
end

return limits
