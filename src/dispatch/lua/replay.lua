-- Puts finished deliveries back in their lines, with fresh attempts and a fresh expiry.
-- Input:  deliveries: a list of { the delivery as in dispatch/moves, isSuperseded }, isDryRun, skipsMisleading,
--         asOf?: the wall time after which none may have ended; bulk?: { reason?, until? }, the filter that chose them
-- Output: for each, { result: `replayed`, `skipped`, `unfinished` or `changed`, warning?: why it would mislead }

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local digests = require('dispatch/digests')
local ids = require('store/deliveries/ids')
local incidents = require('store/incidents/incident')
local input = require('redis/request').input
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local order = require('dispatch/order')
local record = require('store/deliveries/record')
local superseded = require('store/deliveries/superseded')

local function isChanged(finishedAt)
  return finishedAt > (input.asOf or math.huge)
end

-- Whether this same bulk replay will come to a later failed delivery.
local function isInBulk(id)
  local bulk, finishedAt = input.bulk, id and bullmq.finishedAt(bullmq.deliveries, id)
  return bulk
    and finishedAt
    and not isChanged(finishedAt)
    and clock.toWall(ids.millisecondsOf(id)) <= (bulk['until'] or math.huge)
    and (not bulk.reason or cjson.decode(record.read(id, 'reason').reason or '{}').code == bulk.reason)
end

local function later(id, other)
  return other and other > id and other or id
end

local function warningOf(delivery)
  local firstId, failedId = order.first(delivery), superseded.latestFailed(delivery)
  if delivery.isSuperseded or superseded.is(delivery) then
    return 'newer_delivered'
  elseif
    (firstId or '') > delivery.id
    and (line.stateOf(delivery.channel, firstId) == 'away' or digests.isOnItsWay(delivery.channel))
  then
    return 'newer_in_flight'
  elseif incidents.isDown(delivery.job) then
    return delivery.isRecovery and 'job_down' or nil
  end
  -- What the channel will have heard last, against the latest that is known of the job.
  local lastId = later(later(delivery.id, order.last(delivery)), isInBulk(failedId) and failedId)
  local isUp = record.typeOf(later(lastId, failedId)) == 'job.recovered'
    or delivery.incidentStartedAt and not incidents.isOpen(delivery.job)
  if record.typeOf(lastId) == 'job.recovered' then
    return not isUp and 'job_down' or nil
  end
  return isUp and 'job_up' or nil
end

local function replay(delivery)
  local finishedAt = bullmq.finishedAt(bullmq.deliveries, delivery.id)
  if not finishedAt or isChanged(finishedAt) then
    return { result = (finishedAt or input.asOf) and 'changed' or 'unfinished' }
  end
  local warning = delivery.isOrdered and warningOf(delivery) or nil
  if
    input.skipsMisleading and warning or input.bulk and record.read(delivery.id, 'isReplaced').isReplaced
  then
    return { result = 'skipped', warning = warning }
  end
  if not input.isDryRun then
    if delivery.isSuperseded then
      superseded.mark(delivery.id)
    end
    moves.replay(delivery)
  end
  return { result = 'replayed', warning = warning }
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
