-- A provider's limit over all that we send it. Its slots rest after each request has ended, so no delay on the way can
-- bunch requests up. `providers` has the `Limits` of each channel type, as providers/provider.ts describes them.

local clock = require('redis/clock')
local holds = require('dispatch/holds')
local input = require('redis/request').input
local logins = require('dispatch/logins')
local names = require('redis/names')
local turns = require('dispatch/turns')

local rates = {}

local REST_MS = 1000
local LATELY_MS = 3000
-- Parts of a provider's limit on invalid requests: where slowing down begins, and how many more it then lets through.
local SLOW_FROM, ALLOWED_SLOWLY = 0.1, 0.6

-- The names of those that the channel draws on, from the narrowest to the widest.
function rates.namesOf(channel)
  local provider, found = input.providers[channel.type], {}
  local owner = provider.isPerTenant and channel.tenant and names.digest(channel.tenant) or ''
  local name = 'rate:' .. channel.type .. ':' .. (channel.senderKey or '') .. owner
  for index, part in ipairs(provider.failedLogins and logins.partsOf(channel) or {}) do
    found[index] = name .. ':' .. part
  end
  found[#found + 1] = name
  return found
end

-- Gives the bucket, which has no `refillMs` if it is a plain rate, and whether only failed logins empty it.
function rates.bucketOf(name)
  local channelType, part = string.match(name, '^rate:([^:]*):[^:]*:?(.*)$')
  local provider = input.providers[channelType]
  if part ~= '' then
    return logins.bucketOf(part, provider.failedLogins), true
  end
  return provider.requests or { burst = provider.perSecond or provider.slots, periodMs = provider.periodMs },
    false
end

-- The rest of a slot that comes back `gapMs` after the last one did.
local function restInTurn(name, gapMs)
  local restMs = math.max(REST_MS, math.ceil(math.max(0, holds.endOf(name, 'last') - clock.now) + gapMs))
  holds.takeFor(name, 'last', restMs)
  return restMs
end

-- Counts an invalid request, and gives how long its slot rests. Once there are many, such slots come back one by
-- one, while those of valid requests go on as before.
local function recordInvalid(channelType, holder, invalid)
  holds.takeFor('invalid:' .. channelType, holder, invalid.withinMs)
  if holds.count('invalid:' .. channelType) < invalid.most * SLOW_FROM then
    return REST_MS
  end
  return restInTurn('slowing:' .. channelType, invalid.withinMs / (invalid.most * ALLOWED_SLOWLY))
end

-- How long a slot rests after a request. `invalidFor` is the channel's type if the request was invalid.
function rates.restAfter(name, holder, attempt)
  local invalidFor, bucket, isForLogins = attempt.invalidFor, rates.bucketOf(name)
  if isForLogins and not invalidFor then
    return 0
  elseif bucket.periodMs then
    return (attempt.claimedAt or clock.now) + bucket.periodMs - clock.now
  elseif bucket.refillMs then
    return restInTurn('refill:' .. name, bucket.refillMs)
  end
  local invalid = invalidFor and input.providers[invalidFor].invalid
  return invalid and recordInvalid(invalidFor, holder, invalid) or REST_MS
end

-- The limit on what one tenant sends to a mailbox that takes digests.
function rates.mailboxOf(channel)
  return 'mailbox:' .. names.digest(names.of(channel.tenant, channel.paceKey))
end

function rates.countMail(channel)
  local name = rates.mailboxOf(channel)
  local restMs = restInTurn('refill:' .. name, input.providers[channel.type].mailbox.refillMs)
  holds.takeFor(name, clock.text(clock.now), restMs)
end

-- Whether whatever its next mail leaves out will have to wait for the refill.
function rates.isLastMail(channel)
  local mailbox = (input.providers[channel.type] or {}).mailbox
  return mailbox and holds.count(rates.mailboxOf(channel)) >= mailbox.burst - 1
end

-- While invalid requests use up a provider's rate, a channel that has lately worked goes ahead.
function rates.isFavoured(channel)
  local invalid = (input.providers[channel.type] or {}).invalid
  if not invalid or not turns.hasWorkedLately(channel.id) then
    return false
  end
  return holds.endOf('slowing:' .. channel.type, 'last') > clock.now
    or holds.freeAt('invalid:' .. channel.type, 1) - invalid.withinMs > clock.now - LATELY_MS
end

return rates
