-- Why a pending delivery waits. It changes nothing.

local bullmq = require('redis/queues/bullmq')
local channels = require('store/channels/channel')
local clock = require('redis/clock')
local ids = require('store/deliveries/ids')
local line = require('dispatch/line')
local pace = require('store/channels/pace')
local rates = require('dispatch/rates')
local record = require('store/deliveries/record')
local request = require('redis/request')
local shareLine = require('dispatch/share-line')

local waits = {}

-- A backoff that only repeats the receiver's pause is written a moment after it.
local SAME_MS = 50
local LONGEST_TURN_MS = 3600000

local ofChannel = {}

-- The millisecond of its acceptance or replay.
function waits.since(id)
  return math.floor((tonumber(record.read(id, 'replayedAt').replayedAt) or ids.microsecondsOf(id)) / 1000)
end

-- An attempt whose worker has died is not on its way.
function waits.isInFlight(id)
  return record.isInFlight(id) and bullmq.isHeld(bullmq.deliveries, id)
end

-- Gives what holds the channel's whole line, and for how long at least. A test send skips a failing channel's gap.
local function holdOf(channelId, isTest)
  local channel = channels.read(channelId)
  if not channel.sealed then
    return { reason = 'queued' }
  end
  local probeAt = not isTest and tonumber(channel.probeAt) or 0
  local pauseMs, probeMs = pace.askedWait(channel), probeAt - clock.now
  if math.max(pauseMs, probeMs) > 0 then
    return { reason = pauseMs >= probeMs and 'retry_after' or 'backoff', waitMs = math.max(pauseMs, probeMs) }
  end
  local share = shareLine.placeOf(channelId)
  local isPaced = share and rates.isRate(share) or not share and channel.paceMs > 0
  return { reason = isPaced and 'pace' or 'busy', frontId = line.front(channelId) }
end

-- Gives a reason other than `paused`, and when the wait ends if that is known.
function waits.reasonOf(id, channelId)
  local sleepMs, stored = bullmq.delayLeft(bullmq.deliveries, id), record.read(id, 'heldBy')
  if not sleepMs or sleepMs <= 0 then
    return 'queued'
  elseif stored.heldBy == 'order' then
    return 'order'
  end
  ofChannel[channelId] = ofChannel[channelId] or holdOf(channelId)
  local rank = line.rankOf(channelId, id)
  local hold = rank == line.TEST_RANK and holdOf(channelId, true) or ofChannel[channelId]
  -- BullMQ's delays go by the callers' clock, and ours by Redis's. Mixed, the end would differ on every read.
  local wakesAt, holdEndsAt = request.callerTime + sleepMs, hold.waitMs and clock.now + hold.waitMs
  if not rank then
    -- Its own backoff, or one for trouble of ours.
    local isOutlasted = hold.waitMs and hold.waitMs + SAME_MS >= sleepMs
    return isOutlasted and hold.reason or 'backoff', math.max(wakesAt, holdEndsAt or 0)
  end
  -- Only the front is given a time to wake. Until then it sleeps to its expiry.
  local isTimed = hold.reason == 'pace' and hold.frontId == id and sleepMs < LONGEST_TURN_MS
  return hold.reason, holdEndsAt or isTimed and wakesAt or nil
end

return waits
