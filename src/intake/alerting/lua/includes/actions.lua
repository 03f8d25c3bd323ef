-- Closes and mutes. A message's `action` is { name: `close`, nextFailure? } or { name: `mute`, endsAt: in seconds }.
-- Those on channels have been taken before.

local cancelling = require('dispatch/cancelling')
local clock = require('redis/clock')
local comparing = require('intake/alerting/comparing')
local deliveries = require('store/deliveries/record')
local events = require('intake/alerting/events')
local incidents = require('store/incidents/incident')
local jobs = require('store/jobs/job')
local order = require('dispatch/order')
local request = require('redis/request')
local runs = require('store/incidents/runs')
local stale = require('store/incidents/stale')
local tenants = require('store/tenants/tenant')

local actions = {}

local STRETCH = 200
local CLOSED = { code = 'cancelled', message = "It was cancelled, as its job's incident was closed." }

local stepsLeft = 2 * STRETCH

-- Says whether it got to the end.
local function cancelAlerts(jobId, channelId)
  local waiting, hasCancelled = order.oldest({ job = jobId, channel = channelId }, STRETCH), false
  for _, id in ipairs(waiting) do
    local data = stepsLeft > 0 and deliveries.typeOf(id) == 'job.failed' and deliveries.read(id, 'data').data
    stepsLeft = stepsLeft - 1
    if data and cancelling.cancelOrDoom(deliveries.parse(id, data), CLOSED) == 'done' then
      hasCancelled = true
    end
  end
  return #waiting == 0 or stepsLeft >= 0 and not (hasCancelled and #waiting == STRETCH)
end

-- Reviews an incident, once the alerts that its close has left are cancelled. Gives how many bytes it read.
function actions.review(about)
  local incident, isClosing = incidents.read(about.job), false
  for channelId, record in pairs(incident.records) do
    isClosing = isClosing or record.isClosed
    if record.isClosed and not cancelAlerts(about.job, channelId) then
      incidents.review(about.job, clock.now)
      return math.huge
    end
  end
  -- Cancelling changes the stored records.
  incident = isClosing and incidents.read(about.job) or incident
  comparing.compare({ incident = incident, job = jobs.read(about.job), about = about })
  return incident.bytes
end

-- Says whether there was an open incident.
function actions.close(about)
  local incident = incidents.read(about.job)
  local wasOpen = incident.state.isOpen == true
  for _, record in pairs(incident.records) do
    record.isClosed = true
  end
  if string.find(incident.body or '', '"success":false', 1, true) then
    events.describeSuccess(incident, jobs.read(about.job).runId, request.input.time, '', '')
  end
  incident.state.isOpen = nil
  incidents.save(incident, clock.now)
  actions.review(about)
  return wasOpen
end

local function mute(message)
  local endsAt = message.action.endsAt > 0 and clock.text(clock.fromWall(message.action.endsAt * 1000) / 1000)
    or ''
  if not message.job then
    tenants.mute(message.tenant, endsAt)
    return stale.noteTenant(message.tenant)
  end
  local job = jobs.read(message.job)
  job.mutedUntil = endsAt
  jobs.write(message.job, job)
  -- Not at once, as a later message of its batch may mute the job again.
  if incidents.exists(message.job) then
    incidents.review(message.job, clock.now)
  end
end

function actions.take(message)
  local action = message.action
  if action.name == 'mute' then
    return mute(message)
  elseif action.name ~= 'close' then
    return
  end
  -- Its batch may be read again, and it must then not end the incident that a later failure has started.
  local openedAt = message.enqueuedAt and incidents.read(message.job).state.openedAt
  if openedAt and openedAt > clock.fromWall(message.enqueuedAt) then
    return
  elseif action.nextFailure then
    if runs.has(message.job, 'c' .. action.nextFailure) then
      return
    end
    runs.remember(message.job, 'c' .. action.nextFailure)
  end
  actions.close(message)
end

return actions
