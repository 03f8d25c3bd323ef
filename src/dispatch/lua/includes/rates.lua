-- A provider's limit over all that we send it. Its requests are a share whose slots rest after each request has ended,
-- so no delay on the way can bunch them up. `limits.providers` has, by channel type, either
-- { perSecond, invalid?: { most, withinMs } } or { requests, failedLogins? }, which are buckets: { burst, refillMs }.

local clock = require('redis/clock')
local keys = require('redis/keys')
local logins = require('dispatch/logins')

local rates = {}

local REST_MS = 1000
local LATELY_MS = 3000
-- Parts of a provider's limit on invalid requests: where slowing down begins, and how many more it then lets through.
local SLOW_FROM, ALLOWED_SLOWLY = 0.1, 0.6

-- Adds those that the channel draws on, from the narrowest to the widest.
function rates.addShares(shares, channel, limits)
  local provider = limits.providers[channel.type]
  if not provider then
    return
  end
  local share = 'rate:' .. channel.type .. ':' .. (channel.senderKey or '')
  for _, part in ipairs(provider.failedLogins and logins.partsOf(channel) or {}) do
    shares[#shares + 1] = share .. ':' .. part
  end
  shares[#shares + 1] = share
end

function rates.isRate(share)
  return string.sub(share, 1, 5) == 'rate:'
end

-- Gives the share's bucket, which has no `refillMs` if it is a rate a second, and whether only failed logins empty it.
local function bucketOf(share, limits)
  local channelType, part = string.match(share, '^rate:([^:]*):[^:]*:?(.*)$')
  local provider = limits.providers[channelType] or {}
  if part ~= '' and provider.failedLogins then
    return logins.bucketOf(part, provider.failedLogins), true
  end
  return provider.requests or { burst = provider.perSecond or math.huge }, false
end

function rates.sizeOf(share, limits)
  return bucketOf(share, limits).burst
end

-- The rest of a slot that comes back `gapMs` after the last one, whose return the key marks.
local function restInTurn(lastBack, gapMs)
  local restMs = math.max(REST_MS, math.ceil(clock.timeLeft(lastBack) + gapMs))
  redis.call('SET', lastBack, '1', 'PX', clock.lifetime(restMs))
  return restMs
end

function rates.countInvalid(channelType, invalid)
  return redis.call('ZCOUNT', keys.gate('invalid', channelType), clock.now - invalid.withinMs, '+inf')
end

-- Counts an invalid request, and gives how long its slot rests. Once there are many, such slots come back one by
-- one, while those of valid requests go on as before.
local function recordInvalid(channelType, deliveryId, invalid)
  local key = keys.gate('invalid', channelType)
  redis.call('ZADD', key, clock.now, deliveryId .. clock.text(clock.now))
  redis.call('ZREMRANGEBYSCORE', key, '-inf', clock.now - invalid.withinMs)
  redis.call('PEXPIRE', key, clock.lifetime(invalid.withinMs))
  if rates.countInvalid(channelType, invalid) < invalid.most * SLOW_FROM then
    return REST_MS
  end
  local gapMs = invalid.withinMs / (invalid.most * ALLOWED_SLOWLY)
  return restInTurn(keys.gate('invalid-rest', channelType), gapMs)
end

-- Whether invalid requests are being held back, or may soon be: by then, those in the line have their places.
function rates.hasInvalidLately(share)
  local channelType = string.match(share, '^rate:([^:]*)')
  if not channelType then
    return false
  end
  return clock.timeLeft(keys.gate('invalid-rest', channelType)) > 0
    or rates.countInvalid(channelType, { withinMs = LATELY_MS }) > 0
end

-- Gives a function that counts the request against a share, and says how long its slot rests there. `invalidFor` is
-- the channel's type if the request was invalid.
function rates.restAfter(deliveryId, invalidFor, limits)
  return function(share)
    local bucket, isForLogins = bucketOf(share, limits)
    if isForLogins and not invalidFor then
      return 0
    elseif bucket.refillMs then
      return restInTurn(keys.share(share, 'refill'), bucket.refillMs)
    end
    local invalid = invalidFor and limits.providers[invalidFor].invalid
    return invalid and recordInvalid(invalidFor, deliveryId, invalid) or REST_MS
  end
end

-- Takes a slot for so long. Others may be resting for longer.
function rates.hold(share, holder, lastsMs)
  local key = keys.share(share, 'leases')
  redis.call('ZADD', key, clock.now + lastsMs, holder)
  redis.call('PEXPIRE', key, clock.lifetime(math.max(clock.timeLeft(key), lastsMs + 1)))
end

function rates.rest(share, deliveryId, restOf)
  local restMs = restOf and restOf(share) or REST_MS
  redis.call('ZREMRANGEBYSCORE', keys.share(share, 'leases'), '-inf', '(' .. clock.text(clock.now))
  if restMs > 0 then
    rates.hold(share, deliveryId .. clock.text(clock.now), restMs)
  end
end

-- How long it is until so many more slots are free, if that is known.
function rates.waitFor(share, count)
  local leases = keys.share(share, 'leases')
  local endsAt =
    redis.call('ZRANGEBYSCORE', leases, clock.now, '+inf', 'WITHSCORES', 'LIMIT', count - 1, 1)[2]
  return endsAt and endsAt - clock.now
end

return rates
