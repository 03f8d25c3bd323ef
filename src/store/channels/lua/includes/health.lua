-- A channel's status, and what attempts do to it. `failures` counts retryable failures in a row, which slow the
-- channel down. `isBroken` makes it failing until a success, and slows nothing.

local clock = require('redis/clock')
local hash = require('redis/hash')
local keys = require('redis/keys')
local lists = require('store/channels/lists')
local names = require('redis/names')
local notices = require('store/notices/notices')
local stale = require('store/incidents/stale')
local tenants = require('store/tenants/tenant')

local health = { FAILING_AFTER = 5 }

local RECENT_SUCCESS_MS = 60000
-- Providers ban senders who keep calling dead webhooks.
local GONE_MS = 5 * 60000

local function statusOf(id, channel)
  if channel.disabled or tenants.read(names.tenantOf(id)).suspended then
    return 'disabled'
  elseif channel.goneUntil then
    return 'gone'
  end
  return (channel.isBroken or (tonumber(channel.failures) or 0) >= health.FAILING_AFTER) and 'failing'
    or 'active'
end

local function isTrouble(status)
  return status == 'failing' or status == 'gone'
end

-- A channel that was disabled while in trouble is still owed its `channel.recovered`.
local function announce(id, channel, status)
  local wasInTrouble = isTrouble(channel.status) or channel.wasInTrouble
  if isTrouble(status) and channel.wasInTrouble then
    redis.call('HDEL', keys.channel(id), 'wasInTrouble')
  elseif isTrouble(status) then
    notices.write('channel.' .. status, { channel = id, reason = channel.reason })
  elseif wasInTrouble and status == 'disabled' then
    redis.call('HSET', keys.channel(id), 'wasInTrouble', 1)
  elseif wasInTrouble then
    redis.call('HDEL', keys.channel(id), 'wasInTrouble')
    notices.write('channel.recovered', { channel = id })
  end
end

-- Works the status out from the other fields, and keeps the lists by status and the notices in step.
function health.updateStatus(id)
  local key = keys.channel(id)
  local channel =
    hash.read(key, 'status', 'disabled', 'goneUntil', 'failures', 'isBroken', 'reason', 'wasInTrouble')
  local status = statusOf(id, channel)
  if status == channel.status then
    return
  end
  if channel.status then
    lists.leave(channel.status, id)
  end
  lists.join(status, id)
  redis.call('HSET', key, 'status', status, 'statusSince', clock.now)
  announce(id, channel, status)
  if status == 'active' or channel.status == 'disabled' then
    stale.noteChannel(id)
  end
end

function health.forgetFailures(id)
  -- stylua: ignore
  redis.call('HDEL', keys.channel(id),
    'failures', 'probeAt', 'goneUntil', 'triedGoneAt', 'isBroken', 'reason', 'isSlow', 'downUntil')
  health.updateStatus(id)
end

-- The last microsecond at which a channel was changed or enabled.
function health.changedAt(channel)
  return math.max(tonumber(channel.revision or '0', 16), tonumber(channel.enabledAt) or 0)
end

-- The same, or had a success.
function health.lastMendedAt(id)
  local channel = hash.read(keys.channel(id), 'revision', 'enabledAt', 'lastSuccessAt')
  return math.max(health.changedAt(channel), tonumber(channel.lastSuccessAt) or 0)
end

-- Lets one more request through to a gone channel, at most once in the time for which it is left alone.
function health.allowTry(id)
  local channel = hash.read(keys.channel(id), 'goneUntil', 'triedGoneAt')
  if
    (tonumber(channel.goneUntil) or 0) > clock.now
    and (tonumber(channel.triedGoneAt) or 0) + GONE_MS <= clock.now
  then
    redis.call('HSET', keys.channel(id), 'goneUntil', clock.now, 'triedGoneAt', clock.now)
  end
end

-- The functions below take `channel` as store/channels/channel reads it.

-- Lets a failing channel make its next attempt by this time. Says whether it had to wait longer.
function health.shortenGap(channel, time)
  local isLonger = (tonumber(channel.probeAt) or 0) > time
  if isLonger then
    redis.call('HSET', keys.channel(channel.id), 'probeAt', time)
  end
  return isLonger
end

function health.isProven(channel)
  return (tonumber(channel.succeededAt) or 0) > clock.now - RECENT_SUCCESS_MS
end

-- The most jobs that its next digest may have. False lifts the limit, and nil leaves it.
function health.limitDigests(id, limit)
  if limit then
    redis.call('HSET', keys.channel(id), 'digestLimit', limit)
  elseif limit == false then
    redis.call('HDEL', keys.channel(id), 'digestLimit')
  end
end

function health.isWell(channel)
  return channel.failures == 0 and not channel.goneUntil and not channel.isBroken
end

function health.recordSuccess(channel)
  local now = clock.text(clock.now)
  if not health.isWell(channel) then
    health.forgetFailures(channel.id)
  elseif channel.succeededAt == now then
    return
  end
  channel.succeededAt = now
  redis.call(
    'HSET',
    keys.channel(channel.id),
    'succeededAt',
    now,
    'lastSuccessAt',
    clock.text(clock.microseconds)
  )
end

-- Once the channel is failing, the gap to its next attempt doubles from `probeGap.baseMs` to `probeGap.maxMs`.
function health.recordRetryable(channel, reason, isSlow, probeGap)
  local key, failures = keys.channel(channel.id), channel.failures + 1
  redis.call('HDEL', key, 'succeededAt', 'goneUntil', 'isSlow')
  hash.write(key, { failures = failures, reason = reason, isSlow = isSlow and 1 or nil })
  if channel.goneUntil then
    redis.call('HSET', key, 'isBroken', 1)
  end
  if failures >= health.FAILING_AFTER then
    local gap = probeGap.baseMs * 2 ^ math.min(failures - health.FAILING_AFTER, 20)
    redis.call('HSET', key, 'probeAt', clock.now + math.min(gap, probeGap.maxMs))
  end
  health.updateStatus(channel.id)
end

function health.recordGone(channel, reason)
  redis.call('HDEL', keys.channel(channel.id), 'succeededAt', 'failures', 'probeAt')
  redis.call('HSET', keys.channel(channel.id), 'goneUntil', clock.now + GONE_MS, 'reason', reason)
  health.updateStatus(channel.id)
end

-- Any refusal breaks a short row of retryable failures, but only a success ends the status failing or gone.
function health.recordRefusal(channel, reason, isAboutDestination)
  local key = keys.channel(channel.id)
  if channel.failures > 0 and channel.failures < health.FAILING_AFTER then
    redis.call('HDEL', key, 'failures')
  end
  if isAboutDestination then
    redis.call('HDEL', key, 'goneUntil')
    redis.call('HSET', key, 'isBroken', 1, 'reason', reason)
    health.updateStatus(channel.id)
  end
end

return health
