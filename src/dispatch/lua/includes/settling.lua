-- Records how an attempt ended. dispatch/turn.ts says what a report holds.

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local channels = require('store/channels/channel')
local clock = require('redis/clock')
local health = require('store/channels/health')
local holds = require('dispatch/holds')
local input = require('redis/request').input
local keys = require('redis/keys')
local later = require('redis/later')
local limits = require('dispatch/limits')
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local order = require('dispatch/order')
local outages = require('dispatch/outages')
local overtaking = require('dispatch/overtaking')
local record = require('store/deliveries/record')
local turns = require('dispatch/turns')

-- FLUSHING has the channels whose backoff is being ended, by the time up to which failures count.
local settling = { FLUSHING = keys.dispatch('flushing'), LONGEST_HOLD_MS = 72 * 3600000 }

local QUEUE = bullmq.deliveries

local known, woken, isWoken = {}, {}, {}

-- A channel is read once in a script, unless its health changes.
function settling.channel(id)
  known[id] = known[id] or channels.read(id)
  return known[id]
end

local function wake(timer)
  if not isWoken[timer] then
    isWoken[timer], woken[#woken + 1], woken[#woken + 2] = true, clock.text(clock.now), timer
  end
end

-- Has the rooms and the channels that wait for what was released looked at now.
function settling.wakeReleased()
  if #woken > 0 then
    redis.call('ZADD', turns.TIMERS, 'XX', 'LT', unpack(woken))
    woken, isWoken = {}, {}
  end
end

local function release(attempt, held)
  wake(turns.timerOf(attempt.channel))
  for _, name in ipairs(held) do
    limits.release(name, attempt)
    wake(name)
  end
end

-- For an attempt whose worker has died. What its channel was held to before a change runs out by itself.
function settling.abandon(delivery)
  local channel = settling.channel(delivery.channel)
  local held = { channel.tenant and 'tenant:' .. channel.tenant }
  for _, limit in ipairs(channel.sealed and limits.of(channel, line.readyRank(delivery, clock.now)) or {}) do
    held[#held + 1] = holds.endOf(limit.name, delivery.id) > 0 and limit.name or nil
  end
  release({ id = delivery.id, channel = channel.id, paceMs = channel.paceMs }, held)
end

local function recordHealth(channel, report)
  if report.digestLimit ~= nil then
    health.limitDigests(channel.id, report.digestLimit)
  elseif report.outcome == 'delivered' and health.isWell(channel) then
    return health.recordSuccess(channel)
  end
  known[channel.id] = nil
  if report.outcome == 'delivered' then
    health.recordSuccess(channel)
    if channel.failures >= health.FAILING_AFTER then
      redis.call('ZADD', settling.FLUSHING, clock.now, channel.id)
    end
  elseif report.outcome == 'retry' then
    health.recordRetryable(channel, cjson.encode(report.reason), report.isSlow, input.probeGap)
  elseif report.outcome == 'gone' then
    health.recordGone(channel, cjson.encode(report.reason))
  elseif report.outcome == 'failed' and not report.retryInMs then
    health.recordRefusal(channel, cjson.encode(report.reason), report.isAboutDestination)
  end
  turns.restart(channel.id)
end

-- A message may be the cause, and its channel's other successes would hide that. So a delivery has a count too.
local function recordDoubt(channel, report, isTelling)
  local doubts = redis.call('HINCRBY', record.key(report.id), 'doubts', isTelling and 1 or 0)
  known[channel.id] = nil
  health.limitDigests(channel.id, report.digestLimit)
  health.recordDoubt(channel, isTelling and doubts, input.probeGap)
end

local function learnOfProvider(channel, report)
  if report.extent then
    local isTelling = outages.recordRefusal(channel.provider, report)
    if report.extent == 'unknown' and channel.revision == report.revision then
      recordDoubt(channel, report, isTelling)
    end
  elseif report.outcome == 'delivered' then
    outages.recordSuccess(channel.provider, report, wake)
  end
end

-- Says whether the attempt was made with the channel as it is now. An answer from an old URL says nothing of the new.
local function learnFrom(report)
  local channel = settling.channel(report.channel)
  local isCurrent = channel.revision == report.revision
  -- A rotation of keys may have renamed the destination meanwhile.
  local isRenamed = isCurrent and channel.paceKey ~= report.paceKey
  if isRenamed then
    release(report, { 'destination:' .. channel.paceKey })
  end
  if report.pauseMs then
    holds.takeFor('destination:' .. (isRenamed and channel or report).paceKey, holds.PAUSE, report.pauseMs)
    if report.pausesProvider and channel.provider then
      holds.takeFor('provider:' .. channel.provider, holds.PAUSE, report.pauseMs)
    end
  end
  if input.providers[channel.provider] and report.claimedAt then
    learnOfProvider(channel, report)
  end
  if isCurrent and report.attempt then
    recordHealth(channel, report)
  end
  return isCurrent
end

-- They leave the line at once, and are ended as they are filed: there are too many for one script.
local function cover(report)
  local ids, key = report.digest.covered, keys.line(report.channel)
  for index, rank in ipairs(redis.call('ZMSCORE', key, unpack(ids))) do
    local id, state = ids[index], line.stateAt(rank)
    if state == 'ready' or state == 'behind' then
      redis.call('HSET', record.key(id), 'digest', report.digest.id)
      record.logAttempt(id, report.attempt)
      line.shift(report.channel, id, line.AWAY)
      bullmq.unpark(QUEUE, id)
      bullmq.wait(QUEUE, id)
    end
  end
  later.flush()
end

-- Trouble of our own spends no attempt.
local function postpone(report)
  local faults = report.outcome == 'fault' and redis.call('HINCRBY', record.key(report.id), 'faults', 1) or 0
  -- One whose record cannot be read has no job, and could not be filed again.
  -- A test is not repeated where repeating makes it worse.
  if faults >= input.mostFaults or not report.job or report.isTest and (report.extent or report.pauseMs) then
    moves.fail(report, report.reason)
  elseif report.retryInMs > 0 and record.since(report.id) + settling.LONGEST_HOLD_MS <= clock.now then
    moves.fail(
      report,
      { code = 'expired', message = 'Its time ran out before it could be sent. ' .. report.waitsFor }
    )
  else
    moves.backOff(report, clock.now + report.retryInMs, outages.NOTE .. report.waitsFor)
  end
end

local function retry(report, isCurrent, attempts)
  local time = clock.now + report.retryInMs
  redis.call('HSET', record.key(report.id), 'spent', report.attemptsSpent, 'dueAt', time)
  if report.outcome == 'failed' then
    -- Its digest was refused beyond doubt, so it goes alone next.
    redis.call('HDEL', record.key(report.id), 'doubts')
  end
  if not isCurrent or record.read(report.id, 'doom').doom then
    time = clock.now
  elseif report.isOrdered then
    time =
      overtaking.afterFailure(report, time, report.outcome == 'retry' and not report.pauseMs and attempts)
  end
  if time then
    moves.backOff(report, time, report.reason.message)
  end
end

local function settle(report)
  release(report, report.held)
  if report.hasStalled then
    redis.call('HDEL', record.key(report.id), 'stalls')
  end
  local isCurrent = batch.tryInTurn(learnFrom, report).value ~= false
  if not report.attempt then
    return postpone(report)
  end
  local attempts = record.logAttempt(report.id, report.attempt)
  -- One that got through is repeated for a former address of its channel, but never while another waits for it.
  if report.outcome == 'delivered' and (not report.retryInMs or order.oldest(report, 2)[2]) then
    if report.digest then
      batch.tryInTurn(cover, report)
      return moves.deliver(report, 'digest', report.digest.id)
    elseif report.isOrdered then
      batch.tryInTurn(overtaking.supersede, report)
    end
    moves.deliver(report)
  elseif report.retryInMs then
    retry(report, isCurrent, attempts)
  elseif not isCurrent and settling.channel(report.channel).sealed then
    moves.backOff(report, clock.now, report.reason.message)
  else
    moves.fail(report, report.reason)
  end
end

-- The report of an attempt that another worker has taken over is ignored.
function settling.settle(report)
  local isOwn = bullmq.deactivate(QUEUE, report.id, report.token, report.starts)
  local fault = isOwn and batch.tryInTurn(settle, report).fault
  if fault then
    moves.failDamaged(report.id, report.channel, fault)
  end
end

return settling
