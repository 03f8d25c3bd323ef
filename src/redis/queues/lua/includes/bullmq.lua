-- All that our scripts know of how BullMQ stores a queue. BullMQ's own steps cannot be called from a script, and
-- would not be atomic with ours. test/redis/queues/adapter.test.ts holds each function against BullMQ's public API.

local clock = require('redis/clock')
local later = require('redis/later')
local request = require('redis/request')

local bullmq = { inbox = request.prefix .. 'inbox:', deliveries = request.prefix .. 'deliveries:' }

-- A delayed job's score is its time in milliseconds, with 12 more bits for order.
local DELAY_SCALE = 4096
-- The last score of the last priority. Jobs that share it are listed by id, and anyone else's comes before them.
local PARKED = '9007199254740991'
local WALL_TIME = clock.text(clock.toWall(clock.now))

local isNudged = {}

-- Has an idle worker look at the queue.
function bullmq.nudge(queue)
  if not isNudged[queue] then
    redis.call('ZADD', queue .. 'marker', '0', '0')
    isNudged[queue] = true
  end
end

-- With 0, BullMQ's own workers take no job at all.
function bullmq.configure(queue, concurrency)
  redis.call('HSET', queue .. 'meta', 'concurrency', concurrency, 'opts.maxLenEvents', 1000)
end

-- A job's hash. BullMQ ignores fields that it does not know, and removes them with the job.
function bullmq.jobKey(queue, id)
  return queue .. id
end

function bullmq.logKey(queue, id)
  return queue .. id .. ':logs'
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

-- The field, for reading it together with others.
bullmq.FINISHED_AT = 'finishedOn'

function bullmq.finishedAt(queue, id)
  return tonumber(redis.call('HGET', queue .. id, bullmq.FINISHED_AT))
end

function bullmq.failureOf(queue, id)
  return redis.call('HGET', queue .. id, 'failedReason') or nil
end

-- Gives the number of lines.
function bullmq.log(queue, id, line, mostLines)
  local count = redis.call('RPUSH', bullmq.logKey(queue, id), line)
  if count > mostLines then
    redis.call('LPOP', bullmq.logKey(queue, id))
  end
  return count
end

-- All of them, or the last `count`.
function bullmq.logLines(queue, id, count)
  return redis.call('LRANGE', bullmq.logKey(queue, id), count and -count or '0', '-1')
end

-- A new job is in no state until it is parked or made to wait.
function bullmq.create(queue, id, name, data)
  redis.call('HSET', queue .. id, 'name', name, 'data', data, 'timestamp', WALL_TIME)
end

-- The steps below that move a job take effect at `later.flush`. Each takes a job that is in no state, or leaves it so.

-- It waits among the prioritized jobs, from which any one can be taken cheaply.
function bullmq.park(queue, id)
  later.add('ZADD', queue .. 'prioritized', PARKED, id)
end

function bullmq.unpark(queue, id)
  later.add('ZREM', queue .. 'prioritized', id)
end

function bullmq.wait(queue, id)
  later.add('LPUSH', queue .. 'wait', id)
end

function bullmq.activate(queue, id, token, lockMs, starts)
  redis.call('SET', queue .. id .. ':lock', token, 'PX', lockMs)
  redis.call('HSET', queue .. id, 'processedOn', WALL_TIME, 'ats', clock.text(starts))
  later.add('LPUSH', queue .. 'active', id)
end

-- It costs a step for each job that is ahead.
local function takeFromList(queue, id)
  return redis.call('LREM', queue .. 'active', -1, id) == 1
    or redis.call('LREM', queue .. 'wait', -1, id) == 1
    or redis.call('LREM', queue .. 'paused', -1, id) == 1
end

-- Takes an active job from its worker. That still has it after its lock has run out, until it is filed again.
function bullmq.deactivate(queue, id, token, starts)
  local lock = queue .. id .. ':lock'
  if redis.call('GET', lock) ~= token then
    local isLatest = tonumber(redis.call('HGET', queue .. id, 'ats')) == starts
    return isLatest and not bullmq.isHeld(queue, id) and takeFromList(queue, id)
  end
  redis.call('DEL', lock)
  redis.call('LREM', queue .. 'active', '-1', id)
  later.add('SREM', queue .. 'stalled', id)
  return true
end

function bullmq.delay(queue, id, time, failure)
  redis.call('ZADD', queue .. 'delayed', clock.text(time * DELAY_SCALE), id)
  redis.call('HSET', queue .. id, 'failedReason', failure)
end

-- It is completed if there is no `failure`. Further fields and their values are stored with it.
function bullmq.finish(queue, id, failure, ...)
  local field = failure and 'failedReason' or 'returnvalue'
  redis.call('HSET', queue .. id, 'finishedOn', WALL_TIME, field, failure or 'null', ...)
  later.add('ZADD', queue .. (failure and 'failed' or 'completed'), WALL_TIME, id)
end

function bullmq.unfinish(queue, id)
  redis.call('ZREM', queue .. 'completed', id)
  redis.call('ZREM', queue .. 'failed', id)
  redis.call('HDEL', queue .. id, 'finishedOn', 'processedOn', 'failedReason', 'returnvalue')
end

-- Says whether the job was unfinished.
function bullmq.withdraw(queue, id)
  later.flush()
  return redis.call('ZREM', queue .. 'prioritized', id) == 1
    or redis.call('ZREM', queue .. 'delayed', id) == 1
    or takeFromList(queue, id)
end

-- Makes a delayed job due now.
function bullmq.promote(queue, id)
  redis.call('ZADD', queue .. 'delayed', 'XX', 'LT', clock.text(clock.now * DELAY_SCALE), id)
end

-- Nothing for a job that is not delayed.
function bullmq.dueAt(queue, id)
  local score = tonumber(redis.call('ZSCORE', queue .. 'delayed', id))
  return score and math.floor(score / DELAY_SCALE)
end

-- The delayed job that is due first, and when.
function bullmq.firstDelayed(queue)
  local id, score = unpack(redis.call('ZRANGE', queue .. 'delayed', '0', '0', 'WITHSCORES'))
  return id, score and math.floor(score / DELAY_SCALE)
end

-- Takes a job that is due, or else one that waits and is not parked.
function bullmq.takeLoose(queue)
  local id, dueAt = bullmq.firstDelayed(queue)
  if id and dueAt <= clock.now then
    redis.call('ZREM', queue .. 'delayed', id)
    return id
  end
  return redis.call('RPOP', queue .. 'wait') or nil
end

-- Makes some of the prioritized jobs that are not parked wait. Says whether there were any.
function bullmq.loosen(queue, count)
  local ids = redis.call('ZRANGEBYSCORE', queue .. 'prioritized', 0, '(' .. PARKED, 'LIMIT', 0, count)
  for _, id in ipairs(ids) do
    bullmq.unpark(queue, id)
    bullmq.wait(queue, id)
  end
  return #ids > 0
end

-- BullMQ's locks and its stall check go by the expiry of keys, which lasts as much longer as Redis's clock is set back.
function bullmq.shortenLocks(queue, lockMs, count)
  redis.call('DEL', queue .. 'stalled-check')
  for _, id in ipairs(redis.call('LRANGE', queue .. 'active', -count, -1)) do
    redis.call('PEXPIRE', queue .. id .. ':lock', lockMs, 'LT')
  end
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

-- While a queue is paused, BullMQ 5 adds to a list named `paused`, which BullMQ's own resume would put ahead of older
-- jobs. This puts `count` of them behind those, and resumes once none is left. Says whether it has.
function bullmq.resume(queue, count)
  local ids = redis.call('RPOP', queue .. 'paused', count)
  if ids then
    redis.call('LPUSH', queue .. 'wait', unpack(ids))
  end
  if redis.call('EXISTS', queue .. 'paused') == 1 then
    return false
  end
  redis.call('HDEL', queue .. 'meta', 'paused')
  redis.call('XADD', queue .. 'events', '*', 'event', 'resumed')
  bullmq.nudge(queue)
  return true
end

-- Gives the data and the time of adding, unless the job's end would mean more than that: it has a parent, a scheduler
-- or a deduplication id, or it has run before.
function bullmq.readPlain(queue, id)
  local job = redis.call('HMGET', queue .. id, 'data', 'timestamp', 'parentKey', 'rjk', 'deid', 'ats')
  if job[1] and not (job[3] or job[4] or job[5] or job[6]) then
    return job[1], tonumber(job[2])
  end
end

-- Completes a plain job without its having been active. Says whether it was the next in the wait list.
function bullmq.completeWaiting(queue, id, isKept)
  if redis.call('LINDEX', queue .. 'wait', -1) ~= id then
    return false
  end
  redis.call('RPOP', queue .. 'wait')
  if isKept then
    bullmq.finish(queue, id, nil, 'processedOn', WALL_TIME, 'ats', '1', 'atm', '1')
  else
    redis.call('DEL', queue .. id, bullmq.logKey(queue, id))
  end
  -- A producer or an operator may be listening for this.
  -- stylua: ignore
  redis.call('XADD', queue .. 'events', '*',
    'event', 'completed', 'jobId', id, 'returnvalue', 'null', 'prev', 'active')
  return true
end

function bullmq.countWaiting(queue)
  return redis.call('LLEN', queue .. 'wait') + redis.call('LLEN', queue .. 'paused')
end

-- How many jobs are active, and how many more a worker of BullMQ's own could take, but for those that are parked.
-- With those, the wall time since which the first of them has waited.
function bullmq.ready(queue)
  local firstId, dueAt = bullmq.firstDelayed(queue)
  local since = firstId and dueAt <= clock.now and clock.toWall(dueAt) or math.huge
  local prioritized = redis.call('ZCOUNT', queue .. 'prioritized', 0, '(' .. PARKED)
  firstId = bullmq.waiting(queue, 1)[1]
    or redis.call('LINDEX', queue .. 'paused', -1)
    or prioritized > 0 and redis.call('ZRANGE', queue .. 'prioritized', 0, 0)[1]
  local due = redis.call('ZCOUNT', queue .. 'delayed', 0, clock.text((clock.now + 1) * DELAY_SCALE - 1))
  return redis.call('LLEN', queue .. 'active'),
    bullmq.countWaiting(queue) + prioritized + due,
    math.min(since, firstId and bullmq.addedAt(queue, firstId) or since)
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

-- For a job in any state that no worker holds.
function bullmq.remove(queue, id)
  local removed = redis.call('ZREM', queue .. 'completed', id) + redis.call('ZREM', queue .. 'failed', id)
  if removed == 0 then
    bullmq.withdraw(queue, id)
  end
  bullmq.removeFinished(queue, 'failed', id)
end

-- A job only ever moves to a later one of these, or from `active` back to `wait`.
bullmq.STATES = { 'delayed', 'prioritized', 'paused', 'wait', 'active', 'completed', 'failed' }

-- Ids from the end at which jobs join a state, so that a walk misses none for those that leave.
function bullmq.newest(queue, state, offset, count)
  local isList = state == 'paused' or state == 'wait' or state == 'active'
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
