-- Puts finished deliveries back in their lines, with fresh attempts and a fresh expiry.
-- Input:  skipsSuperseded, isDryRun,
--         deliveries: a list of { the delivery as in dispatch/moves, isSuperseded }
-- Output: for each, `replayed`, `superseded`, `unfinished`, or `replayedLate` if a later run has overtaken it

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local digests = require('dispatch/digests')
local incidents = require('store/incidents/incident')
local input = require('redis/request').input
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local order = require('dispatch/order')
local record = require('store/deliveries/record')
local superseded = require('store/deliveries/superseded')

-- An alert of an incident that has ended may go only if a recovery is there to follow it.
local function wouldBeLastWord(alert)
  if not alert.incidentStartedAt or incidents.isOpen(alert.job) then
    return false
  end
  local latestId = superseded.latestFailed(alert)
  return not (latestId and latestId > alert.id and record.typeOf(latestId) == 'job.recovered')
end

local function isOvertaken(delivery)
  local firstId = delivery.isOrdered and order.first(delivery)
  local isNewerOnItsWay = firstId
    and firstId > delivery.id
    and (line.stateOf(delivery.channel, firstId) == 'away' or digests.isOnItsWay(delivery.channel))
  return isNewerOnItsWay
    or delivery.isRecovery and incidents.isDown(delivery.job)
    or wouldBeLastWord(delivery)
end

local function replay(delivery)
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
  moves.replay(delivery)
  return isLate and 'replayedLate' or 'replayed'
end

local results = {}
for position, delivery in ipairs(input.deliveries) do
  results[position] = replay(delivery)
end
if not input.isDryRun then
  clock.save()
  moves.announce()
end
return cjson.encode(results)
