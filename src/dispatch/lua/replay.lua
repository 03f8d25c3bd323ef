-- Puts finished deliveries back before the gate, with fresh attempts and a fresh expiry.
-- Input:  skipsSuperseded, isDryRun, mostSentSingly,
--         deliveries: a list of { the delivery as in dispatch/moves, isSuperseded }
-- Output: for each, `replayed`, `superseded`, `unfinished`, or `replayedLate` if a later run has overtaken it

local bullmq = require('redis/queues/bullmq')
local channels = require('store/channels/channel')
local covered = require('dispatch/covered')
local input = require('redis/request').input
local moves = require('dispatch/moves')
local open = require('store/incidents/open')
local order = require('dispatch/order')
local pace = require('store/channels/pace')
local pending = require('store/channels/pending')
local record = require('store/deliveries/record')
local superseded = require('store/deliveries/superseded')

-- Its worker alone knows what a digest on its way covers.
local function mayBeInDigest(channelId)
  return covered.isHolding(channelId)
    or pending.count(channelId) > input.mostSentSingly and pace.isOccupied(channels.read(channelId))
end

local function isOvertaken(delivery)
  local firstId = delivery.isOrdered and order.first(delivery)
  return firstId and firstId > delivery.id and (record.isInFlight(firstId) or mayBeInDigest(delivery.channel))
    or delivery.isRecovery and open.isDown(delivery.job)
end

local function replay(delivery, position)
  if not bullmq.finishedAt(bullmq.deliveries, delivery.id) then
    return 'unfinished'
  end
  local isLate = isOvertaken(delivery)
  local isReplaced = record.read(delivery.id, 'isReplaced').isReplaced
  if input.skipsSuperseded and (isLate or isReplaced or delivery.isSuperseded or superseded.is(delivery)) then
    return 'superseded'
  elseif input.isDryRun then
    return 'replayed'
  end
  if delivery.isSuperseded then
    superseded.mark(delivery.id)
  end
  moves.replay(delivery, position)
  return isLate and 'replayedLate' or 'replayed'
end

local results = {}
for position, delivery in ipairs(input.deliveries) do
  results[position] = replay(delivery, position)
end
return cjson.encode(results)
