-- Counts a failed run, and says which channels are sent `job.failed`.

local alerts = require('store/incidents/alerts')
local batch = require('redis/batch')
local clock = require('redis/clock')
local firing = require('store/incidents/firing')
local hash = require('redis/hash')
local health = require('store/channels/health')
local keys = require('redis/keys')
local open = require('store/incidents/open')

local LONGEST_GAP = 64

-- Of what it gives, `rowStart` is the count of failures before the present row, and `rowStartedAt` when that began.
local function count(jobId, run)
  local key = keys.incident(jobId)
  local stored =
    hash.read(key, 'failures', 'startedAt', 'lastFiredAt', 'lastRun', 'successes', 'rowStart', 'rowStartedAt')
  local fields = { failures = (tonumber(stored.failures) or 0) + 1, jobName = run.jobName }
  fields.startedAt = not stored.startedAt and run.firedAt or nil
  if stored.successes then
    redis.call('HDEL', key, 'successes')
    fields.rowStart, fields.rowStartedAt = stored.failures, run.firedAt
  end
  if not firing.isBeforeLatestFailure(run, stored) then
    fields.lastFiredAt, fields.lastRun = run.firedAt, run.id
  end
  hash.write(key, fields)
  redis.call('PEXPIRE', key, clock.lifetime(open.KEPT_MS))
  open.add(jobId)
  return {
    failures = fields.failures,
    startedAt = stored.startedAt or run.firedAt,
    rowStart = tonumber(fields.rowStart or stored.rowStart) or 0,
    rowStartedAt = fields.rowStartedAt or stored.rowStartedAt or stored.startedAt or run.firedAt,
  }
end

-- `last` is a channel's latest alert: { fate, further: the failures since, misses, since }. If the channel is to have
-- another, this gives how many in a row have then failed before it.
local function missesIfDue(rule, last, isRefused)
  local isRepeatDue = rule.repeatEvery and last.further >= rule.repeatEvery
  if last.fate == 'refused' then
    return (isRepeatDue or not isRefused) and 0 or nil
  elseif last.fate == 'delivered' then
    return isRepeatDue and 0 or nil
  elseif last.fate == 'pending' or isRefused then
    return isRepeatDue and last.misses or nil
  elseif last.since and health.lastMendedAt(rule.channel) >= last.since then
    return 0
  end
  return (isRepeatDue or last.further >= math.min(2 ^ last.misses, LONGEST_GAP)) and last.misses + 1 or nil
end

-- Both of these give the alert's record if one is due now.

local function firstAlert(step, rule, mark, alert)
  if step.failures - step.rowStart < rule.threshold then
    return nil
  end
  alert = mark and alert or { before = step.rowStart, startedAt = step.rowStartedAt }
  if not rule.wantsFailed then
    return alerts.write(step.job, rule.channel, 0, alert)
  end
  alert.first, alert.misses = step.time, 0
  return alert
end

local function furtherAlert(step, rule, mark, alert)
  local last =
    { further = step.failures - math.abs(mark), misses = alert.misses or 0, since = tonumber(alert.latest) }
  -- With no failure since, an earlier rule of this report has named the same channel.
  if not rule.wantsFailed or last.further == 0 then
    return nil
  end
  last.fate = mark < 0 and 'refused' or alerts.fateOf(step.job, rule.channel, alert)
  alert.misses = missesIfDue(rule, last, step.isRefused(rule.channel))
  alert.isTold = alert.isTold or last.fate == 'delivered' or nil
  if alert.misses and (last.fate == 'failed' or last.fate == 'refused') then
    alerts.noteReplaced(step.job, rule.channel, alert)
    -- Its owner may have mended it at the provider, where we cannot see.
    health.allowTry(rule.channel)
  end
  return alert.misses and alert
end

-- Gives { channel, failures, startedAt } if the rule's channel is to be sent this run's alert.
local function apply(step, rule)
  local mark, stored = alerts.read(step.job, rule.channel)
  local alert = ((mark or 0) == 0 and firstAlert or furtherAlert)(step, rule, mark, stored)
  if not alert then
    return nil
  end
  alert.latest, alert.run, alert.hasFailed = step.time, step.run, nil
  alerts.write(step.job, rule.channel, -step.failures, alert)
  local failures = step.failures - (alert.before or 0)
  return { channel = rule.channel, failures = failures, startedAt = alert.startedAt or step.startedAt }
end

-- `intake` is { isRefused(channelId), nextTime: the least microsecond that a new delivery's id can have }.
-- Gives a list of what `apply` gives. A channel whose records are damaged is told, as that is the safer doubt.
return function(jobId, run, intake)
  local step, told = count(jobId, run), {}
  step.job, step.run, step.time, step.isRefused = jobId, run.id, clock.text(intake.nextTime), intake.isRefused
  for _, rule in ipairs(run.rules) do
    local result = batch.tryInTurn(apply, step, rule)
    if result.fault then
      alerts.remove(jobId, rule.channel)
      result = batch.tryInTurn(apply, step, rule)
    end
    told[#told + 1] = result.value
  end
  return told
end
