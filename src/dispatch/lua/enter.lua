-- May these deliveries go now?
-- Input:  limits: as in dispatch/slots, leaseMs, longestHoldMs, testWaitMs, and calls: a list of
--         { the delivery as in dispatch/moves, isTest?, refusal?: intake's, token: the job's lock }
-- Output: for each call, a value with one of these verdicts, or a fault
--         go:     stamp, attemptsSpent, dueInMs?, isHanging, triedBefore?, waiting?, digestLimit?, channel
--         wait:   waitMs
--         refuse: reason
--         ended:  reason?; it had ended, and its worker died before telling BullMQ
--         lost:   the lock has run out

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local channels = require('store/channels/channel')
local clock = require('redis/clock')
local ids = require('store/deliveries/ids')
local input = require('redis/request').input
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local obstacle = require('dispatch/obstacle')
local order = require('dispatch/order')
local pace = require('store/channels/pace')
local pending = require('store/channels/pending')
local rates = require('dispatch/rates')
local record = require('store/deliveries/record')
local shareLine = require('dispatch/share-line')
local slots = require('dispatch/slots')
local waking = require('dispatch/waking')

local LOOK_AGAIN_MS = 200
local ATTEMPTS_RECALLED = 8
local DEFINITION_FAULTS = { invalid_channel = true, blocked_destination = true }

-- Our fields, with `since`: the microsecond of its acceptance or replay.
local function readStored(id)
  local stored = record.read(
    id,
    'state',
    'reason',
    'spent',
    'dueAt',
    'heldBy',
    'pass',
    'shares',
    'replayedAt',
    'hasHurried'
  )
  stored.since = tonumber(stored.replayedAt) or ids.microsecondsOf(id)
  stored.ageMs = clock.now - math.floor(stored.since / 1000)
  stored.dueInMs = (tonumber(stored.dueAt) or 0) - clock.now
  return stored
end

local function refusalOf(delivery, stored, channel)
  local refusal = delivery.refusal
  -- A replay tries the stored channel. While there is none, what was wrong with the definition is still the cause.
  if refusal and (not stored.replayedAt or not channel.sealed and DEFINITION_FAULTS[refusal.code]) then
    return refusal
  end
  -- A channel stored again under the same id does not inherit what was pending for the deleted one.
  if stored.since <= (tonumber(channel.deletedAt) or 0) then
    return channels.closedReason({ id = channel.id, deletedAt = channel.deletedAt })
  end
  local closedReason = channels.closedReason(channel, delivery.isTest)
  if closedReason then
    return closedReason
  elseif delivery.isTest then
    return stored.ageMs > input.testWaitMs
      and { code = 'expired', message = 'The test did not get its turn in time.' }
  elseif channels.isGone(channel) then
    local message = 'Not sent, as the channel is gone. ' .. cjson.decode(channel.reason).message
    return { code = 'channel_gone', message = message }
  end
end

local function refuse(delivery, reason)
  local text = cjson.encode(reason)
  moves.fail(delivery, text)
  waking.note(delivery.channel)
  return { verdict = 'refuse', reason = text }
end

local function wait(delivery, stored, milliseconds)
  local leftMs = (delivery.isTest and input.testWaitMs or input.longestHoldMs) - stored.ageMs
  if leftMs <= 0 then
    local message = 'It was still held back when its time ran out, and was not sent.'
    return refuse(delivery, { code = 'expired', message = message })
  end
  -- It is woken when its turn comes, and otherwise sleeps until it expires.
  local waitMs = math.min(milliseconds or leftMs, leftMs)
  redis.call('HSET', record.key(delivery.id), 'readyAt', clock.now + waitMs)
  return { verdict = 'wait', waitMs = waitMs }
end

local function addressesTried(id)
  local addresses = {}
  for _, attempt in ipairs(bullmq.logLines(bullmq.deliveries, id, ATTEMPTS_RECALLED)) do
    addresses[#addresses + 1] = string.match(attempt, '"address":"([%x.:]+)"')
  end
  return addresses
end

local function go(delivery, stored, channel, shares)
  local isHanging = channel.failures > 0
    and not delivery.isTest
    and cjson.decode(channel.reason or '{}').code == 'timeout'
  -- The channel has had its turn, and lines up again for its next.
  local place = #shares > 0 and shareLine.leave(channel.id)
  local stamp = moves.start(delivery, channel, shares, input.leaseMs, stored.heldBy)
  if stored.heldBy or place then
    waking.note(channel.id)
  end
  -- Nobody else will tell the next in line when a provider's rate lets it go.
  if place and rates.isRate(place) then
    waking.noteShares({ place }, input.limits)
  end
  return {
    verdict = 'go',
    stamp = stamp,
    attemptsSpent = tonumber(stored.spent) or 0,
    dueInMs = stored.dueInMs > 0 and stored.dueInMs or nil,
    isHanging = isHanging,
    triedBefore = stored.spent and addressesTried(delivery.id) or nil,
    waiting = channel.paceMs > 0 and pending.count(channel.id) or nil,
    digestLimit = tonumber(channel.digestLimit),
    channel = {
      id = channel.id,
      revision = channel.revision,
      sealed = channel.sealed,
      learned = channel.learned,
      paceKey = channel.paceKey,
      paceMs = channel.paceMs,
    },
  }
end

-- Has the older delivery try again early: now, or straight after the attempt that it is making.
local function hurry(delivery, olderId)
  redis.call('HSET', record.key(delivery.id), 'hasHurried', '1')
  if record.isInFlight(olderId) then
    redis.call('HSET', record.key(olderId), 'isHurried', '1')
  elseif line.isBackingOff(delivery.channel, olderId) then
    moves.joinLineFor(delivery, olderId)
  else
    bullmq.bringForward(bullmq.deliveries, olderId)
  end
end

local function waitForOlder(delivery, stored, olderId)
  moves.waitForOlder(delivery)
  if not stored.hasHurried then
    hurry(delivery, olderId)
  end
  -- Only a delivery that is there wakes the next when it ends.
  return wait(delivery, stored, not record.isUnfinished(olderId) and LOOK_AGAIN_MS or nil)
end

local function rankOf(delivery, stored)
  return stored.heldBy and line.rankOf(delivery.channel, delivery.id)
    or stored.spent and line.retryRank(delivery.isOrdered, clock.microseconds)
    or line.rank(delivery.isOrdered, stored.since)
end

-- Someone is waiting for its result, so it does not sit out a long pause.
local function enterTest(delivery, stored, channel)
  local shares = slots.sharesOf(channel, input.limits, true)
  if obstacle.room(channel, line.TEST_RANK, shares, input.limits) > 0 then
    return go(delivery, stored, channel, shares)
  end
  local pauseMs = pace.pauseLeft(channel)
  if pauseMs > input.testWaitMs - stored.ageMs then
    local message = 'Not sent, as the receiver has asked for a pause, of which %d seconds are left.'
    return refuse(delivery, { code = 'expired', message = string.format(message, math.ceil(pauseMs / 1000)) })
  end
  moves.joinLine(delivery, line.TEST_RANK)
  return wait(delivery, stored)
end

local function enter(delivery)
  if not bullmq.holdsLock(bullmq.deliveries, delivery.id, delivery.token) then
    return { verdict = 'lost' }
  end
  local stored = readStored(delivery.id)
  if stored.state then
    return { verdict = 'ended', reason = stored.reason }
  end
  local channel = channels.read(delivery.channel)
  -- Its worker died in an attempt.
  if stored.pass then
    moves.endAttempt(delivery, channel, stored.shares)
  end

  local refusal = refusalOf(delivery, stored, channel)
  if refusal then
    return refuse(delivery, refusal)
  elseif delivery.isTest then
    return enterTest(delivery, stored, channel)
  elseif stored.dueInMs > 0 and line.isBackingOff(delivery.channel, delivery.id) then
    return wait(delivery, stored, stored.dueInMs)
  end

  if delivery.isOrdered and order.first(delivery) ~= delivery.id then
    order.mend(delivery)
    local oldestId = order.first(delivery)
    if oldestId ~= delivery.id then
      return waitForOlder(delivery, stored, oldestId)
    end
  end

  local rank, shares = rankOf(delivery, stored), slots.sharesOf(channel, input.limits)
  local room = obstacle.room(channel, rank, shares, input.limits)
  if room <= 0 or (not delivery.isOrdered and line.countIncidents(channel.id) >= room) then
    moves.joinLine(delivery, rank)
    return wait(delivery, stored)
  end
  return go(delivery, stored, channel, shares)
end

local results = batch.each(input.calls, enter)
waking.wakeNoted(input.limits)
return cjson.encode(results)
