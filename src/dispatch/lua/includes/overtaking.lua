-- What a newer alert or recovery does to an older one of its job that is failing. First it has that one tried early, at
-- no cost in attempts. If the receiver keeps answering with errors, it is tried itself. Should it get through, the
-- receiver was refusing only the older one, which ends as superseded. If not, the receiver is down, and order is kept.

local bullmq = require('redis/queues/bullmq')
local channels = require('store/channels/channel')
local clock = require('redis/clock')
local health = require('store/channels/health')
local keys = require('redis/keys')
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local order = require('dispatch/order')
local record = require('store/deliveries/record')
local turns = require('dispatch/turns')

local overtaking = {}

local QUEUE = bullmq.deliveries
local EARLY_MS, PATIENCE_MS, LEAST_ATTEMPTS = 500, 15000, 3
-- How long a receiver that has failed a newer one too is taken to be down, unless it has a success.
local DOWN_MS = 10 * 60000
local MOST_OVERTAKEN = 10
local ANSWERS = { http_status = true, smtp_error = true }
local SUPERSEDED = {
  code = 'superseded',
  message = 'The receiver kept refusing it, and took a newer alert or recovery of its job.',
}

local function mayBeRefusing(channel)
  local code = string.match(channel.reason or '', '"code":"([%a_]+)"')
  return ANSWERS[code] and (tonumber(channel.downUntil) or 0) <= clock.now
end

local function shortenGap(channel, time)
  if health.shortenGap(channel, time) then
    turns.restart(channel.id)
  end
end

-- Each newer one does so once.
local function mayHurry(newerId)
  return redis.call('HSETNX', record.key(newerId), 'hasHurried', '1') == 1
end

-- Whether a newer one waits to learn if the receiver refuses only this one.
function overtaking.isInQuestion(delivery, channel)
  return mayBeRefusing(channel) and order.last(delivery) ~= delivery.id
end

function overtaking.hurry(delivery, olderId)
  local state = line.stateOf(delivery.channel, olderId)
  if state == 'backingOff' then
    mayHurry(delivery.id)
    bullmq.promote(QUEUE, olderId)
    bullmq.nudge(QUEUE)
  elseif state ~= 'ready' or not record.read(olderId, 'dueAt').dueAt then
    return
  end
  local channel = channels.read(delivery.channel)
  if mayBeRefusing(channel) then
    if state == 'ready' then
      moves.rank(channel.id, olderId, line.FIRST)
    end
    shortenGap(channel, clock.now + PATIENCE_MS)
  end
end

-- The first that says something else than the oldest does, or else the next.
local function challengerIn(waiting)
  local oldestType = record.typeOf(waiting[1])
  for index = 2, #waiting do
    if record.typeOf(waiting[index]) ~= oldestType then
      return waiting[index]
    end
  end
  return waiting[2]
end

-- For an attempt that is to be repeated at `dueAt`. Gives when it is, or nothing if the delivery now waits for another.
-- `attempts` is how many it has had, unless the receiver asked for a pause or was not reached.
function overtaking.afterFailure(delivery, dueAt, attempts)
  local waiting = order.oldest(delivery, MOST_OVERTAKEN)
  if waiting[1] ~= delivery.id then
    redis.call('HSET', keys.channel(delivery.channel), 'downUntil', clock.now + DOWN_MS)
    moves.requeue(delivery, clock.now)
    return nil
  elseif #waiting == 1 then
    return dueAt
  end
  local time = mayHurry(order.last(delivery)) and math.min(dueAt, clock.now + EARLY_MS) or dueAt
  local channel, challengerId = channels.read(delivery.channel), challengerIn(waiting)
  if not (attempts and mayBeRefusing(channel) and line.stateOf(channel.id, challengerId) == 'behind') then
    return time
  end
  local tryAt = record.since(challengerId) + PATIENCE_MS
  if attempts < LEAST_ATTEMPTS or tryAt > clock.now then
    time = math.min(time, math.max(tryAt, clock.now + EARLY_MS))
    shortenGap(channel, math.max(tryAt, time))
    return time
  end
  bullmq.park(QUEUE, delivery.id)
  moves.rank(channel.id, delivery.id, line.BEHIND)
  redis.call('HSET', record.key(challengerId), 'dueAt', dueAt)
  moves.rank(channel.id, challengerId, line.FIRST)
  shortenGap(channel, clock.now)
end

local function wasOvertaken(id, delivery)
  local state = line.stateOf(delivery.channel, id)
  return state == 'behind' or state and state ~= 'away' and record.since(id) <= record.since(delivery.id)
end

-- For a delivery that has just got through. An older one that is still unfinished was overtaken, or has been replayed.
function overtaking.supersede(delivery)
  if order.first(delivery) == delivery.id then
    return
  end
  for _, id in ipairs(order.oldest(delivery, MOST_OVERTAKEN)) do
    if id < delivery.id and wasOvertaken(id, delivery) then
      bullmq.withdraw(QUEUE, id)
      moves.fail({ id = id, channel = delivery.channel, job = delivery.job, isOrdered = true }, SUPERSEDED)
    end
  end
end

return overtaking
