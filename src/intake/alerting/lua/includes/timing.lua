-- When a channel is next to be sent an alert or a recovery. Each function gives that time, if there is one, and how
-- many deliveries in a row will then have failed before it. `step` is as in intake/alerting/comparing.

local clock = require('redis/clock')
local health = require('store/channels/health')
local incidents = require('store/incidents/incident')
local jobs = require('store/jobs/job')

local timing = {}

-- The first gaps, which double with each miss. The short one is for a channel that has become active again since.
local GAP_MS, SHORT_GAP_MS, LONGEST_GAP_MS, LONGEST_GAP_RUNS = 10 * 60000, 1000, 24 * 3600000, 64

-- By itself a job is spoken of only for so long after its last report.
local function whileKnown(step, time)
  return time < step.incident.state.reportedAt + jobs.KNOWN_MS and time or nil
end

-- For a delivery that failed or was refused. `runs` is set by a failed run, to how many there have been since.
local function retryAt(step, record, channel, runs, gapMs)
  local sent = record.sent
  local endedAt = tonumber(sent.endedAt) or sent.at * 1000
  local hasWorked = (tonumber(channel.lastSuccessAt) or 0) > endedAt
  if channel.closedReason or record.isRefused and (step.refusals or health.changedAt(channel) <= endedAt) then
    return nil
  elseif sent.wasRefused or health.changedAt(channel) > endedAt then
    return clock.now, 0
  elseif runs and (hasWorked or runs >= math.min(2 ^ sent.misses, LONGEST_GAP_RUNS)) then
    return clock.now, sent.misses + 1
  end
  local hasRecovered = channel.status == 'active' and 1000 * channel.statusSince + 999 > endedAt and hasWorked
  gapMs = math.min((hasRecovered and SHORT_GAP_MS or gapMs) * 2 ^ math.min(sent.misses, 20), LONGEST_GAP_MS)
  return whileKnown(step, math.floor(endedAt / 1000) + gapMs), sent.misses + 1
end

local function hasFailed(sent)
  return sent.state == 'failed' or sent.state == 'pending' and sent.wasRefused
end

-- `rule` has the reminders that are wanted.
function timing.ofAlert(step, record, channel, rule)
  local sent = record.sent
  local runs = sent and step.isFailedRun and record.failures - sent.failures or nil
  if not sent or runs and sent.state == 'cancelled' then
    return clock.now, 0
  end
  local time, misses = nil, sent.state == 'delivered' and 0 or sent.misses
  if hasFailed(sent) then
    time, misses = retryAt(step, record, channel, runs, math.min(GAP_MS, rule.repeatMs or GAP_MS))
  elseif sent.state ~= 'pending' and not channel.closedReason then
    local remindAt = rule.repeatMs and not record.isRefused and whileKnown(step, sent.at + rule.repeatMs)
      or nil
    time = sent.state == 'delivered' and not incidents.isTold(record, channel) and clock.now or remindAt
  end
  return runs and runs >= (rule.repeatEvery or math.huge) and clock.now or time, misses or sent.misses
end

function timing.ofRecovery(step, record, channel)
  if not record.sent then
    return clock.now, 0
  elseif hasFailed(record.sent) then
    return retryAt(step, record, channel, nil, GAP_MS)
  end
end

return timing
