-- Why a pending delivery waits. It changes nothing.

local bullmq = require('redis/queues/bullmq')
local channels = require('store/channels/channel')
local clock = require('redis/clock')
local holds = require('dispatch/holds')
local limits = require('dispatch/limits')
local line = require('dispatch/line')
local outages = require('dispatch/outages')
local turns = require('dispatch/turns')

local waits = {}

local QUEUE = bullmq.deliveries
local PACED_ROOMS = { rate = true, outage = true }

local known = {}

-- Gives what holds the channel's whole line, and until when if that is known. A test send skips a failing one's gap.
local function holdOf(channelId, isTest)
  local channel = channels.read(channelId)
  if channels.closedReason(channel, isTest) then
    return { reason = 'queued' }
  end
  for _, outage in ipairs(isTest and {} or outages.of(channel)) do
    if outage.cause ~= '' and holds.count(outage.name) > 0 then
      return { reason = 'shortage', cause = outage.cause }
    end
  end
  local pausedUntil, probeAt = limits.pausedUntil(channel), not isTest and tonumber(channel.probeAt) or 0
  if math.max(pausedUntil, probeAt) > clock.now then
    return {
      reason = pausedUntil >= probeAt and 'retry_after' or 'backoff',
      endsAt = math.max(pausedUntil, probeAt),
    }
  end
  local place, isPaced, frontId = turns.placeOf(channelId), channel.paceMs > 0, line.front(channelId, 1)[1]
  local restsUntil = isPaced and holds.freeAt('destination:' .. channel.paceKey, 1) or 0
  if restsUntil > clock.now then
    -- While a request is in flight, it is not known when the rest will end.
    return {
      reason = 'pace',
      frontId = frontId,
      frontEndsAt = restsUntil <= clock.now + channel.paceMs and restsUntil,
    }
  elseif (place and tonumber(redis.call('ZSCORE', turns.TIMERS, place)) or 0) > clock.now then
    return { reason = PACED_ROOMS[string.match(place, '^%a+')] and 'pace' or 'busy' }
  end
  return { reason = isPaced and 'pace' or 'queued', frontId = frontId, isFrontFree = true }
end

-- Gives a reason other than `paused`, when the wait ends if that is known, and a shortage's cause. It gives none for an
-- attempt in flight.
function waits.reasonOf(id, channelId)
  local state, rank = line.stateOf(channelId, id)
  if state == 'behind' then
    return 'order'
  elseif not state or state == 'away' then
    return not bullmq.isHeld(QUEUE, id) and 'queued' or nil
  end
  known[channelId] = known[channelId] or holdOf(channelId)
  local hold = rank == line.TEST and holdOf(channelId, true) or known[channelId]
  local dueAt = state == 'backingOff' and bullmq.dueAt(QUEUE, id) or 0
  local note = dueAt > clock.now and bullmq.failureOf(QUEUE, id) or ''
  if hold.cause or string.sub(note, 1, #outages.NOTE) == outages.NOTE then
    return 'shortage', nil, hold.cause or string.sub(note, #outages.NOTE + 1)
  elseif dueAt > math.max(clock.now, hold.endsAt or 0) then
    return 'backoff', dueAt
  elseif hold.frontId == id then
    return hold.isFrontFree and 'queued' or hold.reason, hold.frontEndsAt or nil
  end
  return hold.reason, hold.endsAt
end

return waits
