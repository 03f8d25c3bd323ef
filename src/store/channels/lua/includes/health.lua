-- A channel's health, which is what attempts say of it, and its status, which is that unless it is switched off.
-- `failures` counts retryable failures in a row, which slow the channel down, and `refusals` the messages that it has
-- refused since its last success. `isBroken` makes it failing until a success, and slows nothing.
-- `doubts` is set by a refusal that may have been ours, and counts those that came straight after another's success.

local clock = require('redis/clock')
local hash = require('redis/hash')
local keys = require('redis/keys')
local lists = require('store/channels/lists')
local names = require('redis/names')
local notices = require('store/notices/notices')
local stale = require('store/incidents/stale')
local tenants = require('store/tenants/tenant')

local health = { FAILING_AFTER = 5 }

local SINGLED_OUT_AFTER = 3
local RECENT_SUCCESS_MS = 60000
-- Providers ban senders who keep calling dead webhooks.
local GONE_MS = 5 * 60000

local RECOVERIES = {
  delivered = '{"code":"delivered","message":"A message got through."}',
  changed = '{"code":"changed","message":"Its definition was changed, and has not been tried yet."}',
}

function health.of(channel)
  if channel.goneUntil then
    return 'gone'
  end
  return (channel.isBroken or (tonumber(channel.failures) or 0) >= health.FAILING_AFTER) and 'failing'
    or 'active'
end

local function announce(id, channel, present)
  if present ~= 'active' then
    notices.write('channel.' .. present, { channel = id, reason = channel.reason })
  elseif channel.health then
    local reason = channel.succeededAt and RECOVERIES.delivered or RECOVERIES.changed
    notices.write('channel.recovered', { channel = id, reason = reason })
  end
end

-- Works both out from the other fields, and keeps the lists by status and the notices in step. `statusSince` dates
-- the health, so that it outlasts being switched off, which `offSince` dates.
function health.updateStatus(id)
  local key = keys.channel(id)
  local channel = hash.read(
    key,
    'status',
    'health',
    'disabled',
    'goneUntil',
    'failures',
    'isBroken',
    'reason',
    'succeededAt'
  )
  local present = health.of(channel)
  local status = (channel.disabled or tenants.read(names.tenantOf(id)).suspended) and 'disabled' or present
  if status ~= channel.status then
    if channel.status then
      lists.leave(channel.status, id)
    end
    lists.join(status, id)
    hash.write(key, { status = status, offSince = status == 'disabled' and clock.now or nil })
    if status == 'active' or channel.status == 'disabled' then
      stale.noteChannel(id)
    end
  end
  if present ~= channel.health then
    hash.write(key, { health = present, statusSince = clock.now })
    announce(id, channel, present)
  end
end

-- For a success, which has set `succeededAt`, or a changed definition, which has removed it.
function health.forgetFailures(id)
  -- stylua: ignore
  redis.call('HDEL', keys.channel(id),
    'failures', 'refusals', 'probeAt', 'goneUntil', 'triedGoneAt', 'isBroken', 'reason', 'isSlow', 'downUntil',
    'doubts')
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
  return channel.failures == 0
    and not channel.refusals
    and not channel.doubts
    and not channel.goneUntil
    and not channel.isBroken
end

function health.recordSuccess(channel)
  local now, isWell = clock.text(clock.now), health.isWell(channel)
  if isWell and channel.succeededAt == now then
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
  if not isWell then
    health.forgetFailures(channel.id)
  end
end

local function recordFailure(channel, reason, fields)
  fields.lastFailure, fields.lastFailureAt = reason, clock.now
  hash.write(keys.channel(channel.id), fields)
  health.updateStatus(channel.id)
end

-- Once the channel is failing, the gap to its next attempt doubles from `probeGap.baseMs` to `probeGap.maxMs`.
function health.recordRetryable(channel, reason, isSlow, probeGap)
  local key, failures = keys.channel(channel.id), channel.failures + 1
  redis.call('HDEL', key, 'succeededAt', 'goneUntil', 'isSlow')
  if channel.goneUntil then
    redis.call('HSET', key, 'isBroken', 1)
  end
  if failures >= health.FAILING_AFTER then
    local gap = probeGap.baseMs * 2 ^ math.min(failures - health.FAILING_AFTER, 20)
    redis.call('HSET', key, 'probeAt', clock.now + math.min(gap, probeGap.maxMs))
  end
  recordFailure(channel, reason, { failures = failures, reason = reason, isSlow = isSlow and 1 or nil })
end

function health.isSingledOut(channel)
  return (tonumber(channel.doubts) or 0) >= SINGLED_OUT_AFTER
end

-- `least` is set for one that counts. Those are kept apart, so that a throttle has time to pass.
function health.recordDoubt(channel, least, probeGap)
  if not least then
    return redis.call('HSETNX', keys.channel(channel.id), 'doubts', 0)
  end
  local doubts = math.max((tonumber(channel.doubts) or 0) + 1, least)
  local gap = math.min(probeGap.baseMs * 2 ^ (doubts - 1), probeGap.maxMs)
  hash.write(keys.channel(channel.id), { doubts = doubts, probeAt = clock.now + gap })
end

function health.recordGone(channel, reason)
  redis.call('HDEL', keys.channel(channel.id), 'succeededAt', 'failures', 'probeAt')
  recordFailure(channel, reason, { goneUntil = clock.now + GONE_MS, reason = reason })
end

-- Any refusal breaks a short row of retryable failures, but only a success ends the status failing or gone.
-- A destination that refuses everything is not healthy, whatever it says of each message.
function health.recordRefusal(channel, reason, isAboutDestination)
  local key, fields = keys.channel(channel.id), { refusals = (tonumber(channel.refusals) or 0) + 1 }
  if channel.failures > 0 and channel.failures < health.FAILING_AFTER then
    redis.call('HDEL', key, 'failures')
  end
  if isAboutDestination or fields.refusals >= health.FAILING_AFTER then
    redis.call('HDEL', key, 'goneUntil')
    fields.isBroken, fields.reason = 1, reason
  else
    redis.call('HDEL', key, 'doubts')
  end
  recordFailure(channel, reason, fields)
end

return health
