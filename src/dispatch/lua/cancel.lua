-- Fails a pending delivery, with no need of a worker.
-- Input:  limits, delivery: as in dispatch/moves, reason
-- Output: `done`, `finished`, `inFlight` or `inDigest`

local bullmq = require('redis/queues/bullmq')
local channels = require('store/channels/channel')
local covered = require('dispatch/covered')
local input = require('redis/request').input
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local pace = require('store/channels/pace')
local record = require('store/deliveries/record')
local waits = require('dispatch/waits')
local waking = require('dispatch/waking')

local delivery = input.delivery
local channel = channels.read(delivery.channel)

-- It would arrive all the same, and stand in the history and its incident as never told.
local function mayBeInDigest()
  local leaderId = pace.occupant(channel)
  local isOnItsWay = leaderId and waits.isInFlight(leaderId) and covered.isGathering(channel.id, leaderId)
  return (isOnItsWay or covered.isHolding(channel.id)) and not line.isBackingOff(channel.id, delivery.id)
end

if not record.isUnfinished(delivery.id) then
  return cjson.encode('finished')
elseif waits.isInFlight(delivery.id) then
  return cjson.encode('inFlight')
elseif mayBeInDigest() then
  return cjson.encode('inDigest')
end

-- Its worker died in an attempt.
if record.isInFlight(delivery.id) then
  local held = record.read(delivery.id, 'shares').shares
  waking.noteShares(moves.endAttempt(delivery, channel, held), input.limits)
end
moves.fail(delivery, cjson.encode(input.reason))
if not bullmq.failIdle(bullmq.deliveries, delivery.id, input.reason.message) then
  covered.noteHeld(delivery.id)
end
waking.note(delivery.channel)
waking.wakeNoted(input.limits)
return cjson.encode('done')
