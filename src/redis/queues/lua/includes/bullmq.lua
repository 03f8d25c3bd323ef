-- All that our scripts know of how BullMQ stores a queue. BullMQ's own steps cannot be called from a script, and
-- would not be atomic with ours. test/redis/queues/adapter.test.ts holds each function against BullMQ's public API.

local request = require('redis/request')

local bullmq = {
  inbox = request.prefix .. 'inbox:',
  deliveries = request.prefix .. 'deliveries:',
  LAST_PRIORITY = 2 ^ 21 - 1,
}

-- A delayed job's score is its time in milliseconds, by the workers' clock, with 12 more bits for order.
local DELAY_SCALE = 4096
local PRIORITY_SCALE = 2 ^ 32

local isNudged, isFetchComing = {}, {}

-- Has an idle worker look at the queue.
function bullmq.nudge(queue)
  if not isNudged[queue] then
    redis.call('ZADD', queue .. 'marker', '0', '0')
    isNudged[queue] = true
  end
end

-- The caller is about to end a job, which also fetches the next and nudges the other workers. So a job that is
-- woken for now needs no nudge, which would only have them all ask for it.
function bullmq.expectFetch(queue)
  isFetchComing[queue] = true
end

-- A job's hash. BullMQ ignores fields that it does not know, and removes them with the job.
function bullmq.jobKey(queue, id)
  return queue .. id
end

function bullmq.exists(queue, id)
  return redis.call('HEXISTS', queue .. id, 'name') == 1
end

function bullmq.holdsLock(queue, id, token)
  return redis.call('GET', queue .. id .. ':lock') == token
end

function bullmq.data(queue, id)
  return redis.call('HGET', queue .. id, 'data') or nil
end

function bullmq.dataBytes(queue, id)
  return redis.call('HSTRLEN', queue .. id, 'data')
end

function bullmq.addedAt(queue, id)
  return tonumber(redis.call('HGET', queue .. id, 'timestamp'))
end

function bullmq.finishedAt(queue, id)
  return tonumber(redis.call('HGET', queue .. id, 'finishedOn'))
end

function bullmq.failureOf(queue, id)
  return redis.call('HGET', queue .. id, 'failedReason') or nil
end

function bullmq.forgetFailure(queue, id)
  redis.call('HDEL', queue .. id, 'failedReason')
end

-- Says whether it is the job's first line.
function bullmq.log(queue, id, line, mostLines)
  local count = redis.call('RPUSH', queue .. id .. ':logs', line)
  if count > mostLines then
    redis.call('LPOP', queue .. id .. ':logs')
  end
  return count == 1
end

-- All of them, or the last `count`.
function bullmq.logLines(queue, id, count)
  return redis.call('LRANGE', queue .. id .. ':logs', count and -count or '0', '-1')
end

-- Puts a job behind those of its priority.
function bullmq.enqueue(queue, id, priority)
  if priority == 0 then
    redis.call('LPUSH', queue .. 'wait', id)
  else
    local count = redis.call('INCR', queue .. 'pc')
    redis.call(
      'ZADD',
      queue .. 'prioritized',
      string.format('%d', priority * PRIORITY_SCALE + count % PRIORITY_SCALE),
      id
    )
  end
end

-- Jobs are taken by `priority`, from 0 up, and in the order of adding within one. 'first' goes before all that wait.
function bullmq.add(queue, id, name, data, priority, time)
  local isFirst = priority == 'first'
  local number = (isFirst or priority == 0) and '0' or string.format('%d', priority)
  local option = isFirst and ',"lifo":true' or priority > 0 and ',"priority":' .. number or ''
  -- stylua: ignore
  redis.call('HSET', queue .. id, 'name', name, 'data', data, 'opts', '{"attempts":0' .. option .. '}',
    'timestamp', time, 'delay', '0', 'priority', number)
  if isFirst then
    redis.call('RPUSH', queue .. 'wait', id)
  else
    bullmq.enqueue(queue, id, priority)
  end
  bullmq.nudge(queue)
end

-- Nothing for a job that does not wait with a priority.
function bullmq.waitingPriority(queue, id)
  local score = tonumber(redis.call('ZSCORE', queue .. 'prioritized', id))
  return score and math.floor(score / PRIORITY_SCALE)
end

-- It counts from the next time that the job comes out of a delay.
function bullmq.setPriority(queue, id, priority)
  redis.call('HSET', queue .. id, 'priority', priority)
end

-- Puts a job that waits with a priority before all others that have one.
function bullmq.bringForward(queue, id)
  redis.call('ZADD', queue .. 'prioritized', 'XX', PRIORITY_SCALE, id)
end

-- Brings a delayed job forward: to now, or to the end of a wait. Says whether that changed anything.
function bullmq.wake(queue, id, wait)
  local score = wait and (request.callerTime + wait) * DELAY_SCALE or '0'
  if redis.call('ZADD', queue .. 'delayed', 'XX', 'LT', 'CH', score, id) == 0 then
    return false
  end
  if wait or not isFetchComing[queue] then
    bullmq.nudge(queue)
  end
  return true
end

-- Nothing for a job that is not delayed.
function bullmq.delayLeft(queue, id)
  local score = tonumber(redis.call('ZSCORE', queue .. 'delayed', id))
  return score and math.floor(score / DELAY_SCALE) - request.callerTime
end

-- Has a finished job run again, as if for the first time.
function bullmq.runAgain(queue, id)
  redis.call('ZREM', queue .. 'completed', id)
  redis.call('ZREM', queue .. 'failed', id)
  redis.call('HDEL', queue .. id, 'finishedOn', 'processedOn', 'failedReason', 'returnvalue', 'atm', 'ats')
  redis.call('ZADD', queue .. 'delayed', '0', id)
  bullmq.nudge(queue)
end

-- The ids of the next jobs in the wait list, the first to be taken first.
function bullmq.waiting(queue, count)
  local backwards, ids = redis.call('LRANGE', queue .. 'wait', -count, -1), {}
  for index = #backwards, 1, -1 do
    table.insert(ids, backwards[index])
  end
  return ids
end

function bullmq.isPaused(queue)
  return redis.call('HEXISTS', queue .. 'meta', 'paused') == 1
end

-- Gives the data and the time of adding, unless the job's end would mean more than that: it has a parent, a scheduler
-- or a deduplication id, or it has run before.
function bullmq.readPlain(queue, id)
  local job = redis.call('HMGET', queue .. id, 'data', 'timestamp', 'parentKey', 'rjk', 'deid', 'ats')
  if job[1] and not (job[3] or job[4] or job[5] or job[6]) then
    return job[1], tonumber(job[2])
  end
end

-- A producer or an operator may be listening for this.
function bullmq.announceCompleted(queue, id)
  -- stylua: ignore
  redis.call('XADD', queue .. 'events', '*',
    'event', 'completed', 'jobId', id, 'returnvalue', 'null', 'prev', 'active')
end

-- Completes a plain job without its having been active. Says whether it was the next in the wait list.
function bullmq.completeWaiting(queue, id, isKept)
  if redis.call('LINDEX', queue .. 'wait', -1) ~= id then
    return false
  end
  redis.call('RPOP', queue .. 'wait')
  if isKept then
    local time = string.format('%d', request.callerTime)
    redis.call(
      'HSET',
      queue .. id,
      'processedOn',
      time,
      'finishedOn',
      time,
      'returnvalue',
      'null',
      'ats',
      '1',
      'atm',
      '1'
    )
    redis.call('ZADD', queue .. 'completed', time, id)
  else
    redis.call('DEL', queue .. id, queue .. id .. ':logs')
  end
  bullmq.announceCompleted(queue, id)
  return true
end

function bullmq.countWaiting(queue)
  return redis.call('LLEN', queue .. 'wait')
end

local LAST_DUE = string.format('%d', (request.callerTime + 1) * DELAY_SCALE - 1)

-- The first delayed jobs that are due.
function bullmq.due(queue, count)
  return redis.call('ZRANGEBYSCORE', queue .. 'delayed', '0', LAST_DUE, 'LIMIT', '0', count)
end

-- How many delayed jobs are not yet due.
function bullmq.countAsleep(queue)
  return redis.call('ZCOUNT', queue .. 'delayed', '(' .. LAST_DUE, '+inf')
end

-- One of those, counted from 0 for the last to be due.
function bullmq.asleepAt(queue, position)
  return redis.call('ZREVRANGE', queue .. 'delayed', position, position)[1]
end

-- How many delayed jobs are due, and the first id in each of the places where jobs wait for a worker.
function bullmq.ready(queue)
  local firsts = {}
  firsts[#firsts + 1] = redis.call('LINDEX', queue .. 'wait', -1) or nil
  firsts[#firsts + 1] = redis.call('ZRANGE', queue .. 'prioritized', 0, 0)[1]
  firsts[#firsts + 1] = bullmq.due(queue, 1)[1]
  return redis.call('ZCOUNT', queue .. 'delayed', 0, LAST_DUE), firsts
end

-- In these three, `ending` is `completed` or `failed`, and `time` is the latest end that counts.

function bullmq.countFinished(queue, ending, time)
  return redis.call('ZCOUNT', queue .. ending, '-inf', time or '+inf')
end

function bullmq.oldestFinished(queue, ending, time, count)
  return redis.call('ZRANGEBYSCORE', queue .. ending, '-inf', time, 'LIMIT', 0, count)
end

function bullmq.removeFinished(queue, ending, id)
  local key = queue .. id
  redis.call('ZREM', queue .. ending, id)
  -- stylua: ignore
  redis.call('UNLINK', key, key .. ':logs',
    key .. ':dependencies', key .. ':processed', key .. ':failed', key .. ':unsuccessful')
end

function bullmq.isHeld(queue, id)
  return redis.call('EXISTS', queue .. id .. ':lock') == 1
end

-- Says whether the job was waiting. In `wait`, it costs a step for each job that is ahead.
local function stopWaiting(queue, id)
  return redis.call('ZREM', queue .. 'delayed', id) == 1
    or redis.call('ZREM', queue .. 'prioritized', id) == 1
    or redis.call('LREM', queue .. 'wait', -1, id) == 1
end

-- Fails a job that waits, and says whether it did.
function bullmq.failIdle(queue, id, message)
  if not stopWaiting(queue, id) then
    return false
  end
  local time = string.format('%d', request.callerTime)
  redis.call('HSET', queue .. id, 'finishedOn', time, 'failedReason', message)
  redis.call('ZADD', queue .. 'failed', time, id)
  return true
end

-- For a job in any state that no worker holds.
function bullmq.remove(queue, id)
  local removed = redis.call('ZREM', queue .. 'completed', id) + redis.call('ZREM', queue .. 'failed', id)
  if removed == 0 and redis.call('LREM', queue .. 'active', 1, id) == 0 then
    stopWaiting(queue, id)
  end
  bullmq.removeFinished(queue, 'failed', id)
end

-- A job only ever moves to a later one of these, or from `active` back to `wait`.
bullmq.STATES = { 'delayed', 'prioritized', 'wait', 'active', 'completed', 'failed' }

-- Ids from the end at which jobs join a state, so that a walk misses none for those that leave.
function bullmq.newest(queue, state, offset, count)
  local isList = state == 'wait' or state == 'active'
  return redis.call(isList and 'LRANGE' or 'ZREVRANGE', queue .. state, offset, offset + count - 1)
end

-- The job's name is its producer's text too.
function bullmq.replaceData(queue, id, data)
  redis.call('HSET', queue .. id, 'name', 'message', 'data', data)
end

-- They hold the reasons for which jobs have lately failed.
function bullmq.forgetEvents(queue)
  redis.call('XTRIM', queue .. 'events', 'MAXLEN', 0)
end

function bullmq.latestFailed(queue)
  return redis.call('ZRANGE', queue .. 'failed', -1, -1)[1]
end

return bullmq
