-- Every move of a delivery from one state to another. Each takes a job that is in none of BullMQ's states, and a
-- script that moves any ends with `moves.commit`.
-- A `delivery` is { id, channel, job, isOrdered, isRecovery?, isTest?, incidentStartedAt? }.

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local history = require('store/deliveries/history')
local ids = require('store/deliveries/ids')
local later = require('redis/later')
local line = require('dispatch/line')
local names = require('redis/names')
local notices = require('store/notices/notices')
local order = require('dispatch/order')
local outcomes = require('store/incidents/outcomes')
local record = require('store/deliveries/record')
local superseded = require('store/deliveries/superseded')
local tenantBacklog = require('store/tenants/backlog')
local turns = require('dispatch/turns')

-- `failed` has what this script has failed, for the worker's log and metrics.
local moves = { failed = {} }

local QUEUE = bullmq.deliveries

local offered, bestRanks, countChanges = {}, {}, {}

local function count(channelId, change)
  local tenant = names.tenantOf(channelId)
  if tenant then
    countChanges[tenant] = (countChanges[tenant] or 0) + change
  end
end

function moves.rank(channelId, id, rank)
  if line.put(channelId, id, rank) then
    count(channelId, 1)
  end
  if line.isReady(rank) then
    offered[#offered + 1] = not bestRanks[channelId] and channelId or nil
    bestRanks[channelId] = math.min(rank, bestRanks[channelId] or rank)
  end
end

function moves.drop(channelId, id)
  if line.remove(channelId, id) then
    count(channelId, -1)
  end
end

-- Only the oldest alert or recovery of a job is ready.
function moves.advance(delivery, oldestId)
  if oldestId and line.stateOf(delivery.channel, oldestId) == 'behind' then
    moves.rank(delivery.channel, oldestId, record.since(oldestId))
  end
end

-- Puts it in its channel's line, in the order of `time`. Gives the older one that it must wait for, if any.
local function queue(delivery, time)
  bullmq.park(QUEUE, delivery.id)
  local oldestId = delivery.id
  if delivery.isOrdered then
    order.join(delivery)
    oldestId = order.first(delivery)
  elseif delivery.isTest then
    redis.call('ZADD', turns.TIMERS, record.since(delivery.id) + line.TEST_WAIT_MS, 'test:' .. delivery.id)
  end
  local isNext = oldestId == delivery.id
  moves.rank(delivery.channel, delivery.id, isNext and line.readyRank(delivery, time) or line.BEHIND)
  return not isNext and oldestId or nil
end

-- The same for one that has been in the line, and may have been tried ahead of an older one. Says whether it is ready.
function moves.requeue(delivery, time)
  local oldestId = queue(delivery, time)
  if oldestId then
    redis.call('HDEL', record.key(delivery.id), 'dueAt')
    moves.advance(delivery, oldestId)
  end
  return oldestId == nil
end

-- Here `delivery` also has its `event` id and `type`, and `isRefused`: a worker then fails it. `data` is JSON text.
function moves.accept(delivery, data)
  history.add(delivery)
  bullmq.create(QUEUE, delivery.id, delivery.type, data)
  if not delivery.isRefused then
    return queue(delivery, ids.millisecondsOf(delivery.id))
  elseif delivery.isOrdered then
    order.join(delivery)
  end
  bullmq.wait(QUEUE, delivery.id)
  bullmq.nudge(QUEUE)
end

-- `message` is what Bull Board shows meanwhile.
function moves.backOff(delivery, time, message)
  bullmq.delay(QUEUE, delivery.id, time, message)
  moves.rank(delivery.channel, delivery.id, line.BACKING_OFF + clock.now)
end

local function leaveLine(delivery, reason)
  moves.drop(delivery.channel, delivery.id)
  if delivery.isTest then
    redis.call('ZREM', turns.TIMERS, 'test:' .. delivery.id)
  elseif delivery.isOrdered then
    order.leave(delivery)
    local oldestId = order.first(delivery)
    moves.advance(delivery, oldestId)
    if reason then
      superseded.noteFailed(delivery)
      outcomes.failed(delivery, reason)
    else
      superseded.noteDelivered(delivery)
      outcomes.delivered(delivery, oldestId == nil)
    end
  end
end

-- The end is recorded first, so that it stands even if a damaged key stops the rest.
local function finish(delivery, state, reason, ...)
  bullmq.finish(QUEUE, delivery.id, reason and reason.message, 'state', state, ...)
  history.finish(delivery, state)
  batch.tryInTurn(leaveLine, delivery, reason)
end

function moves.deliver(delivery, ...)
  finish(delivery, 'delivered', nil, ...)
end

-- A delivery whose record cannot be read has no job, and may have been an alert.
function moves.fail(delivery, reason)
  local text = cjson.encode(reason)
  if
    (delivery.isOrdered or not delivery.job)
    and reason.code ~= 'superseded'
    and reason.code ~= 'cancelled'
  then
    local about = { channel = delivery.channel, delivery = delivery.id, job = delivery.job, reason = text }
    notices.write('delivery.failed', about)
  end
  finish(delivery, 'failed', reason, 'reason', text)
  table.insert(moves.failed, {
    delivery_id = delivery.id,
    tenant = names.tenantOf(delivery.channel),
    channel_id = names.idOf(delivery.channel),
    job_id = delivery.job and names.idOf(delivery.job),
    event_id = delivery.event,
    traceparent = delivery.traceparent,
    wasAttempted = delivery.attempt ~= nil,
    reason = reason,
  })
end

-- Ends whatever state a delivery is in, for a fault that its record or its channel's will meet again.
function moves.failDamaged(id, channelId, fault)
  local delivery = record.salvage(id, bullmq.data(QUEUE, id), channelId)
  local message = 'The service could not handle this delivery. ' .. fault .. '.'
  bullmq.withdraw(QUEUE, id)
  moves.fail(delivery, { code = 'internal_error', message = message })
end

function moves.replay(delivery)
  local key, formerFirstId = record.key(delivery.id), delivery.isOrdered and order.first(delivery)
  bullmq.unfinish(QUEUE, delivery.id)
  redis.call('HSET', key, 'replayedAt', clock.text(clock.unique()))
  redis.call(
    'HDEL',
    key,
    'state',
    'reason',
    'spent',
    'dueAt',
    'hasHurried',
    'doubts',
    'faults',
    'stalls',
    'digest',
    'doom'
  )
  history.reopen(delivery.id)
  local isFirst = not queue(delivery, clock.now)
  if isFirst and formerFirstId and line.stateOf(delivery.channel, formerFirstId) == 'ready' then
    moves.rank(delivery.channel, formerFirstId, line.BEHIND)
  end
  if delivery.isOrdered then
    outcomes.replayed(delivery)
  end
end

-- Says whether any channel has something new to send.
function moves.commit()
  later.flush()
  for tenant, change in pairs(countChanges) do
    tenantBacklog.change(tenant, clock.text(change))
  end
  for _, channelId in ipairs(offered) do
    turns.offer(channelId, bestRanks[channelId])
  end
  local isOffering = #offered > 0
  offered, bestRanks, countChanges = {}, {}, {}
  return isOffering
end

-- The same, for a script that claims nothing itself.
function moves.announce()
  if moves.commit() then
    bullmq.nudge(QUEUE)
  end
end

return moves
