-- A provider's limit over all that we send it. Its slots rest after each request has ended, so no delay on the way can
-- bunch requests up. `providers` has the `Limits` of each provider, as providers/provider.ts describes them.

local clock = require('redis/clock')
local holds = require('dispatch/holds')
local input = require('redis/request').input
local line = require('dispatch/line')
local logins = require('dispatch/logins')
local names = require('redis/names')
local turns = require('dispatch/turns')

local rates = {}

local RATIONS = { ration = true, everyRun = true }
local REST_MS = 1000
local LATELY_MS = 3000
-- Parts of a provider's limit on invalid requests: where slowing down begins, and how many more it then lets through.
local SLOW_FROM, ALLOWED_SLOWLY = 0.1, 0.6

-- The names of those that the channel draws on, from the narrowest to the widest.
function rates.namesOf(channel)
  local provider, found = input.providers[channel.provider], {}
  local owner = provider.isPerTenant and channel.tenant and names.digest(channel.tenant) or ''
  local name = 'rate:' .. channel.provider .. ':' .. (channel.senderKey or '') .. owner
  for index, part in ipairs(provider.failedLogins and logins.partsOf(channel) or {}) do
    found[index] = name .. ':' .. part
  end
  found[#found + 1] = name
  return found
end

-- The names of the limits on what the channel's tenant may have delivered at this rank, the narrower first.
function rates.rationsOf(channel, rank)
  local provider = input.providers[channel.provider]
  local ration = provider.ration
  if not ration or not ration.isPerDestination and (not channel.tenant or channel.logsIn) then
    return {}
  end
  local owner = names.digest(names.of(channel.tenant, ration.isPerDestination and channel.paceKey or ''))
  local name = 'rate:' .. channel.provider .. ':' .. owner
  return provider.everyRun and rank >= line.EVERY_RUN and { name .. ':everyRun', name .. ':ration' }
    or { name .. ':ration' }
end

-- Gives the bucket, which has no `refillMs` if it is a plain rate, and the provider and the part that it is for.
function rates.bucketOf(name)
  local providerName, part = string.match(name, '^rate:([^:]*):[^:]*:?(.*)$')
  local provider = input.providers[providerName]
  local bucket = RATIONS[part] and provider[part]
    or part ~= '' and logins.bucketOf(part, provider.failedLogins)
    or provider.requests
    or { burst = provider.perSecond or provider.slots, periodMs = provider.periodMs }
  return bucket, providerName, part
end

-- The rest of a slot that comes back `gapMs` after the last one did.
local function restInTurn(name, gapMs)
  local restMs = math.max(REST_MS, math.ceil(math.max(0, holds.endOf(name, 'last') - clock.now) + gapMs))
  holds.takeFor(name, 'last', restMs)
  return restMs
end

-- Counts an invalid request, and gives how long its slot rests. Once there are many, such slots come back one by
-- one, while those of valid requests go on as before.
local function recordInvalid(providerName, holder, invalid)
  holds.takeFor('invalid:' .. providerName, holder, invalid.withinMs)
  if holds.count('invalid:' .. providerName) < invalid.most * SLOW_FROM then
    return REST_MS
  end
  return restInTurn('slowing:' .. providerName, invalid.withinMs / (invalid.most * ALLOWED_SLOWLY))
end

-- How long a slot rests after a request. Only deliveries use up a ration, and only invalid requests the other parts.
function rates.restAfter(name, holder, attempt)
  local bucket, providerName, part = rates.bucketOf(name)
  local isSpent = part == '' or attempt.isInvalid
  if RATIONS[part] then
    isSpent = attempt.outcome == 'delivered' and not attempt.isUnrationed
  end
  if not isSpent then
    return 0
  elseif bucket.periodMs then
    return (attempt.claimedAt or clock.now) + bucket.periodMs - clock.now
  elseif bucket.refillMs then
    return restInTurn('refill:' .. name, bucket.refillMs)
  end
  local invalid = attempt.isInvalid and input.providers[providerName].invalid
  return invalid and recordInvalid(providerName, holder, invalid) or REST_MS
end

-- Whether whatever the attempt that has just begun leaves out will have to wait for the refill.
function rates.isLastOfRation(channel, rank)
  for _, name in ipairs(input.providers[channel.provider] and rates.rationsOf(channel, rank) or {}) do
    if holds.count(name) >= rates.bucketOf(name).burst then
      return true
    end
  end
end

-- While invalid requests use up a provider's rate, a channel that has lately worked goes ahead.
function rates.isFavoured(channel)
  local invalid = (input.providers[channel.provider] or {}).invalid
  if not invalid or not turns.hasWorkedLately(channel.id) then
    return false
  end
  return holds.endOf('slowing:' .. channel.provider, 'last') > clock.now
    or holds.freeAt('invalid:' .. channel.provider, 1) - invalid.withinMs > clock.now - LATELY_MS
end

return rates
