-- Compares what is true of a job with what each channel was told, sends what is missing, and says when to look again.
-- It follows a run, the end of a delivery, a change to a channel or a mute, and that time.
-- A `step` is { incident, job: its record, about: as in intake/sending, with its `receipts` and any `fault` }. A report
-- adds `refusals` of its definitions by channel, and `isFailedRun`.

local batch = require('redis/batch')
local clock = require('redis/clock')
local deliveries = require('store/deliveries/record')
local events = require('intake/alerting/events')
local health = require('store/channels/health')
local incidents = require('store/incidents/incident')
local jobs = require('store/jobs/job')
local names = require('redis/names')
local order = require('dispatch/order')
local sending = require('intake/sending')
local timing = require('intake/alerting/timing')

local comparing = { count = 0 }

local FALL_BACK_MS = 10 * 60000
-- Longer than a yearly job's wait for its next run.
local KEPT_MS = 400 * 24 * 3600000
-- Past so many deliveries in a script, what no report has asked for is left to a review.
local MOST_UNASKED = 300

-- Gives the channel a record of the present failures. What it last heard still stands.
function comparing.begin(incident, channelId, counts)
  local earlier = incident.records[channelId]
  if not earlier then
    table.insert(incident.channels, channelId)
  end
  incident.records[channelId] = {
    failures = counts.failures,
    row = counts.row,
    startedAt = counts.startedAt,
    hasHeard = earlier and earlier.hasHeard,
    begunAt = earlier and earlier.begunAt or clock.now,
  }
  return incident.records[channelId]
end

local function lookAgain(step, time)
  step.reviewAt = math.min(step.reviewAt, time or math.huge)
end

local function sendAt(step, channel, record, more, time, misses)
  local refusal = step.refusals and step.refusals[channel.id] or channel.closedReason
  if not time or time > clock.now or record.isDropped and sending.count > MOST_UNASKED then
    return lookAgain(step, time)
  end
  local earlier = record.sent
  if earlier and earlier.state ~= 'delivered' and (earlier.state ~= 'pending' or earlier.wasRefused) then
    deliveries.markReplaced(earlier.id)
    -- Its owner may have mended it at the provider, where we cannot see.
    health.allowTry(channel.id)
  end
  local event = events.ofIncident(step.about, step.incident, channel.id, record, more)
  local receipt = sending.send(step.about, event, channel.id, refusal)
  table.insert(step.about.receipts, receipt)
  record.first, record.untoldSince = earlier and record.first or receipt.id, record.untoldSince or clock.now
  record.sent = {
    id = receipt.id,
    run = event.run,
    at = clock.now,
    failures = record.failures,
    misses = misses,
    state = 'pending',
    wasRefused = refusal and true or nil,
    isFallback = more.fallback and true or nil,
  }
end

-- Whether its last word is an alert, once all that is on its way has arrived.
local function willHaveHeard(step, channel, record)
  local lastId = order.last({ job = step.incident.id, channel = channel.id })
  return lastId and deliveries.typeOf(lastId) == 'job.failed' or not lastId and record.hasHeard
end

-- One that was not told still hears of the recovery, unless someone chose that it should hear nothing.
local function deservesRecovery(step, channel, record)
  if record.isClosed then
    return willHaveHeard(step, channel, record)
  elseif not record.wantsRecovered or record.isDropped and not channel.sealed then
    return false
  end
  local isUnwanted = step.mutedUntil or record.isDropped or record.sent and record.sent.state == 'cancelled'
  return not isUnwanted and (record.sent or not record.wantsFailed) or willHaveHeard(step, channel, record)
end

local function isStillOwed(step, channel, record)
  local state = record.sent and record.sent.state or 'pending'
  return state == 'pending'
    or state == 'failed'
      and record.wantsRecovered
      and channel.sealed
      and record.overAt + jobs.KNOWN_MS > clock.now
      and willHaveHeard(step, channel, record)
end

-- Says whether the record is still needed. It is for an earlier recovery that is on its way, as that may fail.
local function finish(step, channel, record)
  local lastId = order.last({ job = step.incident.id, channel = channel.id })
  if deservesRecovery(step, channel, record) then
    record.sent = nil
  elseif lastId and deliveries.typeOf(lastId) == 'job.recovered' then
    record.first, record.sent = lastId, { id = lastId, at = clock.now, misses = 0, state = 'pending' }
  else
    return false
  end
  record.overAt, record.endedAt, record.wantsRecovered = clock.now, step.incident.state.run.firedAt, true
  return true
end

local function tend(step, channelId)
  local incident, channel = step.incident, sending.channel(channelId)
  local record, standIn = incident.records[channelId], step.standIns[channelId]
  local isEnding = not record.overAt
    and (record.isClosed or incident.state.successes >= (record.recoverAfter or 1))
  if record.isClosed and not channel.holdsAlerts or isEnding and not finish(step, channel, record) then
    incident.records[channelId] = nil
    return
  end
  record.isClosed = nil
  local rule = record.wantsFailed and record or standIn and standIn.rule
  if record.overAt and not isStillOwed(step, channel, record) then
    incident.records[channelId] = nil
  elseif record.overAt and not step.isDown then
    sendAt(step, channel, record, {}, timing.ofRecovery(step, record, channel))
  elseif rule and not record.overAt and step.isDown and not step.mutedUntil then
    local more = { isReminder = incidents.isTold(record, channel), fallback = standIn and standIn.fallback }
    sendAt(step, channel, record, more, timing.ofAlert(step, record, channel, rule))
  end
end

-- When a channel's fallback is to stand in for it.
local function fallBackAt(channel, record)
  local sent = record.wantsFailed and not record.overAt and record.untoldSince and record.sent
  if channel.fallback and sent and not sent.isFallback and sent.state ~= 'cancelled' then
    return (sent.state == 'failed' or sent.misses > 0) and clock.now or record.untoldSince + FALL_BACK_MS
  end
end

local function findStandIn(step, channelId)
  local incident, channel = step.incident, sending.channel(channelId)
  local record = incident.records[channelId]
  if (fallBackAt(channel, record) or math.huge) > clock.now then
    return
  end
  local otherId = names.of(names.tenantOf(channelId), channel.fallback)
  local other = incident.records[otherId]
  other = other and not other.overAt and other or comparing.begin(incident, otherId, record)
  if other.wantsFailed or step.standIns[otherId] then
    return
  end
  other.fallbackFor, other.wantsRecovered, other.isDropped = names.idOf(channelId), true, nil
  other.recoverAfter = record.recoverAfter
  local reason = record.sent.reason or channel.reason and cjson.decode(channel.reason).message
  local fallback = {
    channel_id = names.idOf(channelId),
    channel_type = channel.type,
    reason = reason or 'Its alert has waited for 10 minutes.',
  }
  step.standIns[otherId] = { rule = record, fallback = fallback }
end

-- A delivery whose job was removed by hand will never come.
local function noticeLoss(_, _, record)
  local sent = record.sent
  if sent and sent.state == 'pending' and not deliveries.isUnfinished(sent.id) then
    sent.state, sent.endedAt = 'failed', clock.text(clock.microseconds)
  end
end

local function forEachRecord(step, work)
  for index = 1, #step.incident.channels do
    local channelId = step.incident.channels[index]
    local record = step.incident.records[channelId]
    local fault = record and batch.tryInTurn(work, step, channelId, record).fault
    step.about.fault = step.about.fault or fault
  end
end

-- Stores the incident too.
function comparing.compare(step)
  local incident, state = step.incident, step.incident.state
  comparing.count = comparing.count + 1
  step.reviewAt, step.standIns = (state.reportedAt or 0) + KEPT_MS, {}
  if step.reviewAt <= clock.now then
    return incidents.remove(incident.id)
  end
  step.isDown, step.mutedUntil = incidents.isDownBy(state), jobs.mutedUntil(incident.id, step.job)
  local mayAlert = step.isDown and not step.mutedUntil
  lookAgain(step, step.isDown and step.mutedUntil or nil)
  forEachRecord(step, noticeLoss)
  if mayAlert then
    forEachRecord(step, findStandIn)
  end
  forEachRecord(step, tend)

  local isAwaited, isTold, untoldSince = false, false, nil
  for channelId, record in pairs(incident.records) do
    if not record.overAt then
      local channel = sending.channel(channelId)
      local time = mayAlert and fallBackAt(channel, record)
      lookAgain(step, time and time > clock.now and time or nil)
      isAwaited, isTold = true, isTold or incidents.isTold(record, channel)
      untoldSince = record.untoldSince and math.min(record.untoldSince, untoldSince or math.huge)
        or untoldSince
    end
  end
  state.isOpen = step.isDown or isAwaited or nil
  incidents.save(incident, step.reviewAt, step.isDown and not isTold and untoldSince)
end

return comparing
