-- Takes up whatever has come due, or has been put in the queue by anyone but the dispatcher.

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local changes = require('store/channels/changes')
local clock = require('redis/clock')
local health = require('store/channels/health')
local history = require('store/deliveries/history')
local holds = require('dispatch/holds')
local limits = require('dispatch/limits')
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local overtaking = require('dispatch/overtaking')
local record = require('store/deliveries/record')
local settling = require('dispatch/settling')
local turns = require('dispatch/turns')

local filing = {}

local QUEUE = bullmq.deliveries
local MOST_JOBS, MOST_BYTES, MOST_TIMERS, MOST_CHANGES, MOST_FLUSHED = 64, 256 * 1024, 100, 25, 50
local MOST_STALLS, STALL_SPREAD_MS = 5, 5000
local CRASHING = {
  code = 'internal_error',
  message = 'A worker stopped in each of its last ' .. MOST_STALLS .. ' attempts, so it may be the cause.',
}

local bytes = 0

-- Those that keep dying with their worker are spread out, so that only the one to blame goes on doing so.
local function takeOver(delivery)
  settling.abandon(delivery)
  local stalls = redis.call('HINCRBY', record.key(delivery.id), 'stalls', 1)
  if stalls >= MOST_STALLS then
    return moves.fail(delivery, CRASHING)
  elseif stalls > 2 then
    local spread = tonumber(string.sub(redis.sha1hex(delivery.id .. stalls), 1, 8), 16)
      % (STALL_SPREAD_MS * 2 ^ stalls)
    return moves.backOff(delivery, clock.now + spread, 'Its worker stopped during the attempt.')
  end
  moves.requeue(delivery, record.since(delivery.id))
end

-- A failing channel's retries go last, or a few that the receiver cannot take would use up every attempt that it makes.
local function timeInLine(delivery, dueAt)
  local channel = settling.channel(delivery.channel)
  if channel.failures < health.FAILING_AFTER or not dueAt then
    return record.since(delivery.id)
  elseif not delivery.isOrdered then
    return clock.now
  end
  return overtaking.isInQuestion(delivery, channel) and line.FIRST or line.LATE + clock.now
end

local function file(id)
  local job = record.read(id, 'data', 'state', 'reason', 'digest', 'replayedAt', 'dueAt', 'doubts')
  if job.state then
    return bullmq.finish(QUEUE, id, job.reason and cjson.decode(job.reason).message)
  elseif not job.data then
    return bullmq.removeFinished(QUEUE, 'failed', id)
  elseif not history.isIn('pending', id) then
    return bullmq.finish(QUEUE, id, 'This is not a delivery. Add messages to the inbox queue.')
  end
  bytes = bytes + #job.data
  local delivery = record.parse(id, job.data)
  if job.digest then
    return moves.deliver(delivery)
  elseif delivery.refusal and not job.replayedAt then
    return moves.fail(delivery, delivery.refusal)
  elseif line.stateOf(delivery.channel, id) == 'away' then
    return takeOver(delivery)
  end
  -- One that may itself be what the relay refuses lets the others try.
  moves.requeue(delivery, job.doubts and clock.now or timeInLine(delivery, tonumber(job.dueAt)))
end

local function flush(channelId, time)
  local found = line.between(channelId, line.BACKING_OFF, line.BACKING_OFF + time + 1, MOST_FLUSHED)
  for _, id in ipairs(found) do
    bullmq.promote(QUEUE, id)
    -- Still backing off until it is filed, but out of this range.
    line.put(channelId, id, line.BEHIND - 1)
  end
  local late = line.between(channelId, line.LATE, line.LATE + time + 1, MOST_FLUSHED)
  for _, id in ipairs(late) do
    line.put(channelId, id, record.since(id))
  end
  return math.max(#found, #late) == MOST_FLUSHED
end

local function takeUpChange(channelId)
  turns.restart(channelId)
  if line.count(channelId, line.LATE, line.BEHIND) > 0 then
    redis.call('ZADD', settling.FLUSHING, clock.now, channelId)
  end
end

local function expireTest(id)
  local delivery = record.isUnfinished(id) and record.parse(id, bullmq.data(QUEUE, id))
  if delivery and line.stateOf(delivery.channel, id) ~= 'away' then
    bullmq.withdraw(QUEUE, id)
    moves.fail(delivery, { code = 'expired', message = 'The test did not get its turn in time.' })
    turns.restart(delivery.channel)
  end
end

local function ring(timer)
  local kind, name = string.match(timer, '^(%a+):(.*)$')
  if kind == 'channel' then
    turns.restart(name)
  elseif kind == 'test' then
    expireTest(name)
  elseif kind == 'kept' then
    holds.release(name, limits.KEPT)
  else
    turns.open(timer)
  end
end

-- These three say whether they have left some for the next turn.

function filing.takeUpChanges()
  if redis.call('EXISTS', changes.CHANNELS, settling.FLUSHING) == 0 then
    return false
  end
  for _, channelId in ipairs(redis.call('SPOP', changes.CHANNELS, MOST_CHANGES)) do
    batch.tryInTurn(takeUpChange, channelId)
  end
  local channelId, time = unpack(redis.call('ZRANGE', settling.FLUSHING, 0, 0, 'WITHSCORES'))
  if channelId and not batch.tryInTurn(flush, channelId, tonumber(time)).value then
    redis.call('ZREM', settling.FLUSHING, channelId)
  end
  return true
end

function filing.fileJobs()
  for _ = 1, MOST_JOBS do
    local id = bullmq.takeLoose(QUEUE)
    local fault = id and batch.tryInTurn(file, id).fault
    if fault then
      moves.failDamaged(id, nil, fault)
    elseif not id or bytes > MOST_BYTES then
      return id ~= nil
    end
  end
  return true
end

function filing.ringTimers()
  settling.wakeReleased()
  local due =
    redis.call('ZRANGEBYSCORE', turns.TIMERS, '-inf', clock.text(clock.now), 'LIMIT', '0', MOST_TIMERS)
  if #due > 0 then
    redis.call('ZREM', turns.TIMERS, unpack(due))
    batch.each(due, ring, batch.tryInTurn)
  end
  return #due == MOST_TIMERS
end

return filing
