-- A provider's limit over all that we send it. Its requests a second are a share whose slots rest for a second after
-- each request has ended, so no delay on the way can bunch them up. `limits.providers` has, by channel type,
-- { perSecond, invalid?: { most, withinMs } }.

local clock = require('runtime/clock')
local keys = require('runtime/keys')

local rates = {}

local REST_MS = 1000
-- Parts of a provider's limit on invalid requests: where slowing down begins, and how many more it then lets through.
local SLOW_FROM, ALLOWED_SLOWLY = 0.1, 0.6

function rates.shareOf(channel, limits)
  return limits.providers[channel.type] and 'rate:' .. channel.type .. ':' .. (channel.senderKey or '')
end

function rates.isRate(share)
  return string.sub(share, 1, 5) == 'rate:'
end

function rates.sizeOf(share, limits)
  local provider = limits.providers[string.match(share, '^rate:([^:]*)')]
  return provider and provider.perSecond or math.huge
end

function rates.countInvalid(channelType, invalid)
  return redis.call('ZCOUNT', keys.gate('invalid', channelType), clock.now - invalid.withinMs, '+inf')
end

-- Counts an invalid request, and gives how long its slot rests. Once there are many, such slots come back one by
-- one, while those of valid requests go on as before.
function rates.recordInvalid(channelType, deliveryId, limits)
  local invalid, key = limits.providers[channelType].invalid, keys.gate('invalid', channelType)
  redis.call('ZADD', key, clock.now, deliveryId .. clock.text(clock.now))
  redis.call('ZREMRANGEBYSCORE', key, '-inf', clock.now - invalid.withinMs)
  redis.call('PEXPIRE', key, clock.lifetime(invalid.withinMs))
  if rates.countInvalid(channelType, invalid) < invalid.most * SLOW_FROM then
    return REST_MS
  end
  local lastBack, gapMs =
    keys.gate('invalid-rest', channelType), invalid.withinMs / (invalid.most * ALLOWED_SLOWLY)
  local restMs = math.max(REST_MS, math.ceil(clock.timeLeft(lastBack) + gapMs))
  redis.call('SET', lastBack, '1', 'PX', clock.lifetime(restMs))
  return restMs
end

-- Whether invalid requests are being held back.
function rates.isSlowed(share)
  local channelType = string.match(share, '^rate:([^:]*)')
  return channelType ~= nil and clock.timeLeft(keys.gate('invalid-rest', channelType)) > 0
end

function rates.rest(share, deliveryId, restMs)
  local key, lastsMs = keys.share(share, 'leases'), restMs or REST_MS
  redis.call('ZREMRANGEBYSCORE', key, '-inf', '(' .. clock.text(clock.now))
  redis.call('ZADD', key, clock.now + lastsMs, deliveryId .. clock.text(clock.now))
  redis.call('PEXPIRE', key, clock.lifetime(math.max(clock.timeLeft(key), lastsMs + 1)))
end

-- How long it is until so many more slots are free, if that is known.
function rates.waitFor(share, count)
  local leases = keys.share(share, 'leases')
  local endsAt =
    redis.call('ZRANGEBYSCORE', leases, clock.now, '+inf', 'WITHSCORES', 'LIMIT', count - 1, 1)[2]
  return endsAt and endsAt - clock.now
end

return rates
