-- Every move of a delivery from one state to another, named as in the table in docs/gate.md.
-- A `delivery` is { id, channel, job, isOrdered, isRecovery?, incidentStartedAt? }.

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local covered = require('dispatch/covered')
local history = require('store/deliveries/history')
local ids = require('store/deliveries/ids')
local line = require('dispatch/line')
local notices = require('store/notices/notices')
local order = require('dispatch/order')
local outcomes = require('store/incidents/outcomes')
local pace = require('store/channels/pace')
local pending = require('store/channels/pending')
local priority = require('dispatch/priority')
local record = require('store/deliveries/record')
local slots = require('dispatch/slots')
local superseded = require('store/deliveries/superseded')

local moves = {}

-- Takes it out of the line, the backoff or its wait for an older one.
local function stopWaiting(delivery)
  line.leave(delivery.channel, delivery.id)
  redis.call('HDEL', record.key(delivery.id), 'heldBy', 'waitsFor')
end

-- Here `delivery` also has its event's `event` id and `type`, `isTest` and `isRefused`. `data` is JSON text.
function moves.accept(delivery, data)
  if delivery.isOrdered then
    order.join(delivery)
  end
  history.add(delivery)
  local number = delivery.isRefused and bullmq.LAST_PRIORITY or priority.countNew(delivery)
  bullmq.add(
    bullmq.deliveries,
    delivery.id,
    delivery.type,
    data,
    delivery.isTest and 'first' or number,
    clock.text(clock.now)
  )
end

-- It has had its wait in the queue. When it is woken a slot is kept for it, which it must not leave idle.
function moves.joinLine(delivery, rank)
  line.join(delivery.channel, delivery.id, rank)
  redis.call('HSET', record.key(delivery.id), 'heldBy', 'channel')
  bullmq.setPriority(bullmq.deliveries, delivery.id, line.isIncident(rank) and '0' or '1')
end

-- For another delivery of the same order, which goes ahead of every retry.
function moves.joinLineFor(delivery, otherId)
  moves.joinLine({ id = otherId, channel = delivery.channel }, ids.microsecondsOf(otherId))
end

function moves.waitForOlder(delivery)
  stopWaiting(delivery)
  redis.call('HSET', record.key(delivery.id), 'heldBy', 'order', 'waitsFor', order.previous(delivery))
end

-- Gives the stamp that names this attempt.
function moves.start(delivery, channel, shares, leaseMs, wasWaiting)
  local stamp = string.format('%x', clock.microseconds)
  if #shares > 0 then
    redis.call('HSET', record.key(delivery.id), 'pass', stamp, 'shares', table.concat(shares, '\n'))
  else
    redis.call('HSET', record.key(delivery.id), 'pass', stamp)
  end
  slots.take(channel.id, shares, delivery.id, leaseMs, delivery.isTest)
  pace.occupy(channel, delivery.id, leaseMs)
  if wasWaiting then
    stopWaiting(delivery)
  end
  return stamp
end

-- Gives back all that an attempt held, and names the shares among that. `held` is { paceKey, paceMs }, as they were
-- at its start, and `sharesText` the record's field.
function moves.endAttempt(delivery, held, sharesText, restOf)
  local shares = {}
  for share in string.gmatch(sharesText or '', '[^\n]+') do
    table.insert(shares, share)
  end
  slots.release(delivery.channel, shares, delivery.id, restOf)
  pace.vacate(held, delivery.id)
  redis.call('HDEL', record.key(delivery.id), 'pass', 'shares', 'isHurried', 'gathersFor')
  return shares
end

-- One that is to try again early keeps its due time, but is not held to it.
function moves.backOff(delivery, attemptsSpent, waitMs, isEarly)
  local dueAt = clock.now + waitMs
  -- stylua: ignore
  redis.call('HSET', record.key(delivery.id),
    'spent', attemptsSpent, 'dueAt', dueAt, 'readyAt', dueAt, 'heldBy', 'channel')
  if not isEarly then
    line.backOff(delivery.channel, delivery.id, line.retryRank(delivery.isOrdered, clock.microseconds))
  end
end

local function leaveOrder(delivery, state)
  order.leave(delivery)
  local newerId = order.first(delivery)
  if newerId and record.read(newerId, 'heldBy').heldBy == 'order' then
    moves.joinLineFor(delivery, newerId)
  end
  if state == 'failed' then
    superseded.noteFailed(delivery)
    batch.try(outcomes.failed, delivery)
  else
    superseded.noteDelivered(delivery)
    batch.try(outcomes.delivered, delivery, newerId == nil)
  end
end

-- The end is recorded first, so that it stands even if a damaged key stops the rest.
local function finish(delivery, state, ...)
  redis.call('HSET', record.key(delivery.id), 'state', state, ...)
  history.finish(delivery.id, state)
  pending.remove(delivery.channel, delivery.id, delivery.isOrdered)
  if delivery.isOrdered then
    leaveOrder(delivery, state)
  end
end

function moves.deliver(delivery, digestId)
  finish(delivery, 'delivered', unpack(digestId and { 'digest', digestId } or {}))
end

-- Another delivery's digest has told of it. It is woken only for BullMQ to hear that it has ended.
function moves.cover(delivery, digest)
  record.logAttempt(delivery.id, digest.attempt)
  moves.deliver(delivery, digest.id)
  stopWaiting(delivery)
  record.wake(delivery.id)
  if bullmq.isHeld(bullmq.deliveries, delivery.id) then
    covered.noteHeld(delivery.id)
  end
end

-- `reason` is JSON text. A delivery whose record cannot be read has no job, and may have been an alert.
function moves.fail(delivery, reason)
  if delivery.isOrdered or delivery.job == '' then
    local about = { channel = delivery.channel, delivery = delivery.id, job = delivery.job, reason = reason }
    notices.write('delivery.failed', about)
  end
  finish(delivery, 'failed', 'reason', reason)
  stopWaiting(delivery)
end

-- Those of one call take their turns by `position`.
function moves.replay(delivery, position)
  local key = record.key(delivery.id)
  redis.call('HSET', key, 'replayedAt', clock.microseconds + position, 'readyAt', clock.now)
  redis.call('HDEL', key, 'state', 'reason', 'spent', 'dueAt', 'hasHurried', 'faults', 'digest')
  history.reopen(delivery.id)
  bullmq.setPriority(bullmq.deliveries, delivery.id, priority.count(delivery))
  if delivery.isOrdered then
    order.join(delivery)
    outcomes.replayed(delivery)
  end
  bullmq.runAgain(bullmq.deliveries, delivery.id)
end

return moves
