-- A destination's not-before time. Channels that point at one destination have one pace key, and so share it.

local clock = require('redis/clock')
local keys = require('redis/keys')

local pace = {}

local function extend(key, milliseconds)
  if milliseconds > clock.timeLeft(key) then
    redis.call('SET', key, '1', 'PX', clock.lifetime(milliseconds))
  end
end

function pace.pause(paceKey, milliseconds)
  extend(keys.gate('pause', paceKey), milliseconds)
end

function pace.pauseProvider(channelType, milliseconds)
  extend(keys.gate('provider-pause', channelType), milliseconds)
end

function pace.providerWait(channel)
  return channel.paceMs > 0 and clock.timeLeft(keys.gate('provider-pause', channel.type)) or 0
end

function pace.destinationWait(channel)
  local wait = clock.timeLeft(keys.gate('pause', channel.paceKey))
  return channel.paceMs > 0 and math.max(wait, clock.timeLeft(keys.gate('busy', channel.paceKey))) or wait
end

-- The part of its wait that a request in flight cannot cut short.
function pace.pauseLeft(channel)
  return math.max(pace.providerWait(channel), clock.timeLeft(keys.gate('pause', channel.paceKey)))
end

-- The part of that which a receiver has asked for. One key holds both, so the last of a pause passes for the pace.
function pace.askedWait(channel)
  local pauseMs = clock.timeLeft(keys.gate('pause', channel.paceKey))
  return math.max(pace.providerWait(channel), pauseMs > channel.paceMs + 1 and pauseMs or 0)
end

-- A paced destination has one request in flight.
function pace.occupy(channel, deliveryId, leaseMs)
  if channel.paceMs > 0 then
    redis.call('SET', keys.gate('busy', channel.paceKey), deliveryId, 'PX', clock.lifetime(leaseMs))
  end
end

function pace.isOccupied(channel)
  return channel.paceMs > 0 and clock.timeLeft(keys.gate('busy', channel.paceKey)) > 0
end

-- The delivery that has that request.
function pace.occupant(channel)
  return channel.paceMs > 0 and redis.call('GET', keys.gate('busy', channel.paceKey)) or nil
end

-- The pace counts from here, so no delay on the way can bunch requests up.
function pace.vacate(channel, deliveryId)
  if channel.paceMs == 0 then
    return
  end
  local busy = keys.gate('busy', channel.paceKey)
  if redis.call('GET', busy) == deliveryId then
    redis.call('DEL', busy)
  end
  pace.pause(channel.paceKey, channel.paceMs)
end

-- Gives a channel another name for the same destination, whose wait goes on.
function pace.rename(channel, paceKey)
  pace.pause(paceKey, pace.destinationWait(channel))
  redis.call('HSET', keys.channel(channel.id), 'paceKey', paceKey)
end

return pace
