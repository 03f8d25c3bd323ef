-- Records how attempts ended, and wakes whoever is next.
-- Input:  limits, probeGap: { baseMs, maxMs }, and calls: a list of
--         { the delivery as in dispatch/moves }
--         with the pass's { stamp, revision, paceKey, paceMs }
--         and the report's { outcome, reason?, attempt?, retryInMs?, attemptsSpent?, pauseMs?, pausesProvider?,
--         isAboutDestination?, isSlow?, invalidFor?: a channel type, digestLimit?: false lifts it,
--         digest?: { id, covered: each delivery as JSON text } }
-- Output: for each call, a value that says whether its next attempt should come early, or a fault

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local covered = require('dispatch/covered')
local health = require('store/channels/health')
local hosts = require('dispatch/hosts')
local input = require('redis/request').input
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local pace = require('store/channels/pace')
local rates = require('dispatch/rates')
local record = require('store/deliveries/record')
local slots = require('dispatch/slots')
local turns = require('dispatch/turns')
local waking = require('dispatch/waking')

local function recordSpeed(channel, call)
  if call.isSlow or slots.dependsOnHost(channel) then
    local host = hosts.of(channel)
    hosts.record(host, call.isSlow, call.outcome == 'delivered')
    waking.noteShares({ slots.hostShares(host) }, input.limits)
  end
  health.recordSpeed(channel, call.isSlow)
end

local function recordHealth(channel, call)
  if call.outcome == 'delivered' then
    if health.recordSuccess(channel) then
      line.flush(channel.id)
    end
  elseif call.outcome == 'retry' then
    health.recordRetryable(channel, call.reason, input.probeGap)
  elseif call.outcome == 'gone' then
    health.recordGone(channel, call.reason)
  elseif call.outcome == 'failed' then
    health.recordRefusal(channel, call.reason, call.isAboutDestination)
  end
end

local function leave(call)
  local stored = record.read(call.id, 'pass', 'shares', 'isHurried')
  -- Another worker has taken over.
  if stored.pass ~= call.stamp then
    return false
  end
  local restOf = call.outcome ~= 'postponed' and rates.restAfter(call.id, call.invalidFor, input.limits)
  local shares = moves.endAttempt(call, call, stored.shares, restOf)
  if call.attempt then
    record.logAttempt(call.id, call.attempt)
  end

  local channel = health.read(call.channel)
  -- A late answer from an old URL says nothing of the new one.
  local isCurrent = channel.revision == call.revision
  if call.pauseMs then
    pace.pause(call.paceKey, call.pauseMs)
    -- A rotation of keys may have renamed the destination meanwhile.
    if isCurrent and channel.paceKey ~= call.paceKey then
      pace.pause(channel.paceKey, call.pauseMs)
    end
    if call.pausesProvider and channel.type then
      pace.pauseProvider(channel.type, call.pauseMs)
    end
  end
  if isCurrent and call.outcome ~= 'postponed' then
    recordSpeed(channel, call)
    recordHealth(channel, call)
    health.limitDigests(channel.id, call.digestLimit)
  end

  local isEarly = stored.isHurried ~= nil or not isCurrent
  if call.retryInMs then
    moves.backOff(call, call.attemptsSpent, call.retryInMs, isEarly)
  elseif call.outcome == 'delivered' then
    moves.deliver(call, call.digest and call.digest.id)
    if call.digest then
      covered.keep(call.channel, { id = call.digest.id, attempt = call.attempt }, call.digest.covered)
    end
  elseif call.outcome ~= 'postponed' then
    moves.fail(call, call.reason)
  end

  waking.note(call.channel)
  if call.paceMs > 0 then
    waking.note((turns.next(call.paceKey)))
  end
  waking.noteShares(shares, input.limits)
  return isEarly
end

bullmq.expectFetch(bullmq.deliveries)
local results = batch.each(input.calls, leave)
waking.wakeNoted(input.limits)
return cjson.encode(results)
