-- Puts finished deliveries back in their lines, with fresh attempts and a fresh expiry.
-- Input:  ids, isDryRun, skipsMisleading, asOf?: the wall time after which none may have ended,
--         bulk?: { reason?, until? }, the filter that chose them; isSuperseded?: what the history says of the first
-- Output: count: as in store/deliveries/record, and 0 if it needs `isSuperseded`; warning?: why the last would mislead;
--         results: how many were `replayed`, `skipped`, `unfinished` or `changed`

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
local function isInBulk(job)
  return input.bulk
    and job.finishedAt
    and not isChanged(job.finishedAt)
    and clock.toWall(ids.millisecondsOf(job.id)) <= (input.bulk['until'] or math.huge)
    and record.isInBulk(job, input.bulk)
end

local function warningOf(delivery, isSuperseded)
  if isSuperseded or superseded.isOwed(delivery) then
    return 'newer_delivered'
  end
  local firstId = order.first(delivery)
  if
    (firstId or '') > delivery.id
    and (line.stateOf(delivery.channel, firstId) == 'away' or digests.isOnItsWay(delivery.channel))
  then
    return 'newer_in_flight'
  elseif incidents.isDown(delivery.job) then
    return delivery.isRecovery and 'job_down' or nil
  end
  -- What the channel will have heard last, against the latest that is known of the job.
  local pendingId, failedId = firstId and order.last(delivery) or '', superseded.latestFailed(delivery) or ''
  local last = pendingId > delivery.id and record.job(pendingId) or delivery
  local latest = failedId > last.id and record.job(failedId) or last
  last = latest ~= last and isInBulk(latest) and latest or last
  local isUp = latest.type == 'job.recovered'
    or delivery.incidentStartedAt and not incidents.isOpen(delivery.job)
  if last.type == 'job.recovered' then
    return not isUp and 'job_down' or nil
  end
  return isUp and 'job_up' or nil
end

local function replay(job, isSuperseded)
  if not job.finishedAt or isChanged(job.finishedAt) then
    return (job.finishedAt or input.asOf) and 'changed' or 'unfinished'
  end
  local delivery = (record.isOrdered(job.type) or not input.isDryRun) and record.salvage(job.id, job.data)
  local warning = delivery and delivery.isOrdered and warningOf(delivery, isSuperseded or job.isSuperseded)
    or nil
  if input.skipsMisleading and warning or input.bulk and job.isReplaced then
    return 'skipped', warning
  elseif not input.isDryRun then
    if isSuperseded then
      superseded.mark(job.id)
    end
    moves.replay(delivery)
  end
  return 'replayed', warning
end

local results, lastWarning = {}, nil
local count = record.each(input.ids, function(job)
  local isChecked = input.isSuperseded ~= nil and job.id == input.ids[1]
  if input.bulk and (job.state == 'delivered' or not record.isInBulk(job, input.bulk)) then
    return
  elseif not isChecked and record.isOrdered(job.type) and record.hasReason(job, 'internal_error') then
    -- One whose record could not be read was not in its order, and so was never marked.
    return false
  end
  local result, warning = replay(job, isChecked and input.isSuperseded)
  results[result], lastWarning = (results[result] or 0) + 1, warning
end)
if not input.isDryRun then
  clock.save()
  moves.announce()
end
return cjson.encode({ count = count, results = results, warning = lastWarning })
