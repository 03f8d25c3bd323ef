-- Counts each run once, and brings its job's record and incident up to date.
-- A `run` is { id, isSuccess, firedAt, firedMs, name, folding?, status, duration }, all text but the second and fourth.
-- A rule is { channel, wantsFailed, wantsRecovered, threshold, recoverAfter, repeatEvery?, repeatMs?, refusal? }.

local clock = require('redis/clock')
local comparing = require('intake/alerting/comparing')
local events = require('intake/alerting/events')
local incidents = require('store/incidents/incident')
local jobs = require('store/jobs/job')
local keys = require('redis/keys')
local nameFilter = require('store/jobs/name-filter')
local names = require('redis/names')
local runs = require('store/incidents/runs')
local sending = require('intake/sending')

local counting = {}

local SECOND = clock.text(math.floor(clock.now / 1000))
-- A scheduler's clock may be this far ahead, and its dates still be trusted.
local SKEW_MS = 60000
-- Of an incident's records. A report has at most 100 rules, but each can name other channels.
local MOST_RECORDS = 300

-- Runs go by their dates, and then their ids. A date that was still to come at its acceptance proves nothing by itself.
local function isLate(run, latest)
  local isAhead = run.firedMs > clock.now + SKEW_MS
  if latest.outcome == '' or not isAhead and run.firedMs > 1000 * latest.acceptedAt + SKEW_MS + 999 then
    return false
  elseif not isAhead and latest.wasAhead == '' and run.firedAt ~= latest.firedAt then
    return run.firedAt < latest.firedAt
  end
  return run.firedAt <= latest.firedAt and tonumber(run.id) < tonumber(latest.runId)
end

local function noteRun(message, job)
  local run, formerName = message.run, job.name
  if not run.isLate then
    job.acceptedAt, job.outcome, job.runId, job.firedAt =
      SECOND, run.isSuccess and 's' or 'f', run.id, run.firedAt
    job.wasAhead, job.status, job.duration =
      run.firedMs > clock.now + SKEW_MS and '1' or '', run.status, run.duration
    job.name = run.folding and run.name .. run.folding or run.name
  end
  if not run.isSuccess and (not run.isLate or run.firedAt > job.failedAt) then
    job.failedAt = run.firedAt
  end
  jobs.write(message.job, job)
  if job.name ~= formerName then
    nameFilter.add(message.tenant, job.name)
  end
end

-- Only to be shown: why these have had no alert.
local function unreachedOf(step, rules)
  local unreached = {}
  for _, target in ipairs(step.about.targets) do
    unreached[names.idOf(target.channel)] = 0
  end
  for _, rule in ipairs(rules) do
    local record = step.incident.records[rule.channel]
    unreached[names.idOf(rule.channel)] = (not record or record.overAt) and rule.threshold or nil
  end
  return next(unreached) and unreached
end

local function applyRules(step, rules)
  local incident, state, named = step.incident, step.incident.state, {}
  for _, rule in ipairs(rules) do
    local record = incident.records[rule.channel]
    local isReached = step.isFailedRun and state.row >= rule.threshold
    if isReached and (not record or record.overAt or record.isClosed) then
      local counts = { failures = state.row, row = state.row, startedAt = state.rowStartedAt }
      record = comparing.begin(incident, rule.channel, counts)
      record.isNew = step.isPast
    end
    if record then
      record.wantsFailed = rule.wantsFailed and (isReached or record.wantsFailed or not record.fallbackFor)
      record.wantsRecovered = rule.wantsRecovered or record.fallbackFor ~= nil
      record.recoverAfter, record.repeatEvery, record.repeatMs =
        rule.recoverAfter, rule.repeatEvery, rule.repeatMs
      record.isDropped, record.isRefused = nil, rule.refusal and true or nil
    end
    named[rule.channel], step.refusals[rule.channel] = true, rule.refusal
  end
  state.unreached = unreachedOf(step, rules)
  for channelId, record in pairs(incident.records) do
    if not named[channelId] and record.fallbackFor then
      record.wantsFailed = nil
    elseif not named[channelId] then
      record.isDropped, record.wantsFailed, record.recoverAfter = true, nil, nil
      local isOwed = (record.sent or record.hasHeard) and #incident.channels <= MOST_RECORDS
      incident.records[channelId] = isOwed and record or nil
    end
  end
end

local function countFailure(incident, run, upAt)
  local state = incident.state
  if not state.isOpen then
    state.isOpen, state.failures, state.startedAt = true, 0, run.firedAt
  end
  if state.successes > 0 or state.failures == 0 then
    state.successes, state.row, state.rowStartedAt, state.upAt = 0, 0, run.firedAt, upAt
  end
  state.failures, state.row = state.failures + 1, state.row + 1
  for _, record in pairs(incident.records) do
    if not record.overAt then
      record.failures, record.row = record.failures + 1, state.row
    end
  end
end

local function describe(incident, message)
  local run, state = message.run, incident.state
  local suffix = run.isReused and events.suffixOf(run) or ''
  state.run = { stem = events.stemOf(message.job, run.id), suffix = suffix, firedAt = run.firedAt }
  incident.body, state.name = events.bodyOf(message), run.name
end

-- A failure that comes after a later success is told as any other. Whoever it alerts has the recovery at once.
local function countPastFailure(step, message)
  local incident, job = step.incident, step.job
  local successes = math.max(1, incident.state.successes)
  countFailure(incident, message.run)
  describe(incident, message)
  step.isFailedRun, step.isPast = true, true
  applyRules(step, events.rulesOf(message))
  comparing.compare(step)
  for _, record in pairs(incident.records) do
    record.recoverAfter, record.isNew = not record.isNew and record.recoverAfter or nil, nil
  end
  incident.state.successes, step.isFailedRun = successes, false
  events.describeSuccess(incident, job.runId, job.firedAt, job.status, job.duration)
end

local function countRun(step, message, upAt)
  local run, incident, state = message.run, step.incident, step.incident.state
  if run.isSuccess then
    state.successes = state.successes + 1
  else
    countFailure(incident, run, upAt)
    step.isFailedRun = true
  end
  if not run.isLate or not incident.body then
    describe(incident, message)
  end
end

local function findRepeats(message)
  local eventType, found = message.run.isSuccess and 'job.recovered' or 'job.failed', {}
  for _, rule in ipairs(events.rulesOf(message)) do
    local refusal = rule.refusal or sending.channel(rule.channel).closedReason
    found[#found + 1] = events.find(message, eventType, rule.channel, refusal)
  end
  return found
end

-- An operator's close overtakes the reports that are still in the inbox.
local function wasClosedSince(message)
  local closedAt = message.enqueuedAt and tonumber(redis.call('GET', keys.closed(message.job)))
  return closedAt and clock.fromWall(message.enqueuedAt) < closedAt
end

-- Adds to the message's `receipts`, and sets `isSilenced` if it is to send no every-run event.
function counting.count(message)
  local run, job = message.run, jobs.read(message.job)
  local isLatest = job.runId == run.id
    and job.firedAt == run.firedAt
    and (job.outcome == 's') == run.isSuccess
  run.isLate, run.isReused = isLate(run, job), job.runId == run.id and job.firedAt ~= run.firedAt
  run.isOld, message.isSilenced = isLatest or run.isLate, jobs.mutedUntil(message.job, job)
  if run.isSuccess and not incidents.exists(message.job) then
    message.receipts = run.isOld and findRepeats(message) or message.receipts
    return not run.isOld and noteRun(message, job)
  elseif not run.isSuccess and wasClosedSince(message) then
    message.isSilenced = true
    return
  end

  local name = (run.isSuccess and 's' or 'f') .. run.id
  local datedName = name .. ' ' .. run.firedAt
  local isRepeat = isLatest or runs.has(message.job, datedName)
  run.isReused, run.isOld =
    run.isReused or not isRepeat and runs.has(message.job, name), run.isOld or isRepeat
  message.receipts = findRepeats(message)
  local incident = incidents.read(message.job)
  local state, step = incident.state, { incident = incident, job = job, about = message, refusals = {} }
  if isRepeat or #message.receipts > 0 then
    if not isLatest or not state.reportedAt then
      return
    end
    applyRules(step, events.rulesOf(message))
    return comparing.compare(step)
  end

  local upAt = job.outcome == 's' and job.wasAhead == '' and job.firedAt or nil
  local isInRow = incidents.isDownBy(state) and run.firedAt >= (state.upAt or '')
  -- A healthy run is not remembered until a failure follows it, which it must not end if it comes again.
  if job.outcome == 's' and not state.reportedAt then
    runs.remember(message.job, 's' .. job.runId .. ' ' .. job.firedAt)
  end
  runs.remember(message.job, name, datedName)
  noteRun(message, job)
  state.reportedAt = clock.now
  state.openedAt = state.isOpen and state.openedAt or clock.dateOf(message.enqueuedAt)
  if not run.isLate or not run.isSuccess and isInRow then
    countRun(step, message, upAt)
    applyRules(step, events.rulesOf(message))
  elseif not run.isSuccess and job.outcome == 's' then
    countPastFailure(step, message)
  else
    return
  end
  comparing.compare(step)
end

return counting
