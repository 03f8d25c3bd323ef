-- Ends pending deliveries, with no need of a worker.

local bullmq = require('redis/queues/bullmq')
local digests = require('dispatch/digests')
local incidents = require('store/incidents/incident')
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local order = require('dispatch/order')
local record = require('store/deliveries/record')
local turns = require('dispatch/turns')

local cancelling = {}

local QUEUE = bullmq.deliveries
local NEEDLESS =
  { code = 'cancelled', message = 'It was cancelled, as its alert was before that had gone out.' }

-- The recovery that waits right behind a cancelled alert, if the channel will have heard no alert before it.
local function needlessAfter(alert)
  local previousId, nextId = order.around(alert)
  local told = alert.incidentStartedAt and incidents.readRecord(alert.job, alert.channel)
  local hasHeard = record.typeOf(previousId) == 'job.failed' or not previousId and (not told or told.hasHeard)
  return told and not hasHeard and record.typeOf(nextId) == 'job.recovered' and nextId
end

-- Gives `done`, `finished`, `inFlight` or `inDigest`. `abandon` frees the slots of one whose worker has died.
function cancelling.cancel(delivery, reason, abandon)
  local state = line.stateOf(delivery.channel, delivery.id)
  if not record.isUnfinished(delivery.id) then
    return 'finished'
  elseif bullmq.isHeld(QUEUE, delivery.id) or state == 'away' and not abandon then
    return 'inFlight'
  elseif
    record.read(delivery.id, 'digest').digest
    or (state ~= 'backingOff' and digests.isOnItsWay(delivery.channel))
  then
    -- It would arrive all the same, and stand in the history and its incident as never told.
    return 'inDigest'
  elseif state == 'away' then
    abandon(delivery)
  end
  bullmq.withdraw(QUEUE, delivery.id)
  moves.fail(delivery, reason)
  local recoveryId = delivery.isOrdered and reason.code == 'cancelled' and needlessAfter(delivery)
  if recoveryId then
    cancelling.cancel(record.parse(recoveryId, bullmq.data(QUEUE, recoveryId)), NEEDLESS)
  end
  moves.announce()
  if line.count(delivery.channel, 0, line.BACKING_OFF) == 0 then
    turns.restart(delivery.channel)
  end
  return 'done'
end

-- The same, but one that is being sent is cancelled in place of its next attempt.
function cancelling.cancelOrDoom(delivery, reason, abandon)
  local result = cancelling.cancel(delivery, reason, abandon)
  if result == 'inFlight' or result == 'inDigest' then
    redis.call('HSET', record.key(delivery.id), 'doom', cjson.encode(reason))
  end
  return result
end

return cancelling
