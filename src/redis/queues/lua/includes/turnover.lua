-- BullMQ's steps from one job to the next, for many jobs at once. test/redis/queues/turnover.test.ts holds them against its
-- own. They keep every completed job, and of the events write only `completed`.

local bullmq = require('redis/queues/bullmq')
local request = require('redis/request')

local turnover = {}

local MOST_PROMOTED = 250
local MOST_BYTES = 256 * 1024
local EVENTS_KEPT = '1000'
local TIME = string.format('%d', request.callerTime)

function turnover.complete(queue, ids)
  local locks, ends = {}, {}
  for index, id in ipairs(ids) do
    locks[index], ends[2 * index - 1], ends[2 * index] = queue .. id .. ':lock', TIME, id
    redis.call('LREM', queue .. 'active', '-1', id)
    redis.call('HSET', queue .. id, 'finishedOn', TIME, 'returnvalue', 'null')
    redis.call('HINCRBY', queue .. id, 'atm', '1')
    bullmq.announceCompleted(queue, id)
  end
  redis.call('DEL', unpack(locks))
  redis.call('SREM', queue .. 'stalled', unpack(ids))
  redis.call('ZADD', queue .. 'completed', unpack(ends))
  redis.call('XTRIM', queue .. 'events', 'MAXLEN', '~', EVENTS_KEPT)
end

local function promoteDue(queue)
  local due = bullmq.due(queue, MOST_PROMOTED)
  for _, id in ipairs(due) do
    bullmq.enqueue(queue, id, tonumber(redis.call('HGET', queue .. id, 'priority')) or 0)
    redis.call('HSET', queue .. id, 'delay', '0')
  end
  if #due > 0 then
    redis.call('ZREM', queue .. 'delayed', unpack(due))
  end
end

local function isRestricted(queue)
  local meta = redis.call('HMGET', queue .. 'meta', 'paused', 'concurrency', 'max')
  return meta[1] or meta[2] or meta[3]
end

local function readUpTo(queue, ids, idPattern)
  local jobs, bytes = {}, 0
  for index, id in ipairs(ids) do
    local job = string.find(id, idPattern)
      and redis.call('HMGET', queue .. id, 'name', 'data', 'timestamp', 'atm', 'ats')
    if bytes > MOST_BYTES or not (job and job[1] and job[2]) then
      break
    end
    bytes = bytes + #job[2]
    jobs[index] = {
      id = id,
      name = job[1],
      data = job[2],
      timestamp = tonumber(job[3]) or 0,
      attemptsMade = tonumber(job[4]) or 0,
      attemptsStarted = (tonumber(job[5]) or 0) + 1,
    }
  end
  return jobs
end

-- Takes up to so many from the front, as far as they are plain, and says if it may have left some. Each must then
-- be locked.
function turnover.take(queue, count, idPattern)
  if isRestricted(queue) then
    return {}, true
  end
  promoteDue(queue)
  local ids = bullmq.waiting(queue, count)
  local waitingCount = #ids
  if waitingCount < count then
    for _, id in ipairs(redis.call('ZRANGE', queue .. 'prioritized', '0', count - waitingCount - 1)) do
      table.insert(ids, id)
    end
  end
  local jobs = readUpTo(queue, ids, idPattern)
  if #jobs > 0 and waitingCount > 0 then
    redis.call('RPOP', queue .. 'wait', math.min(#jobs, waitingCount))
  end
  if #jobs > waitingCount then
    redis.call('ZREMRANGEBYRANK', queue .. 'prioritized', '0', #jobs - waitingCount - 1)
  end
  if #jobs > 0 then
    redis.call('LPUSH', queue .. 'active', unpack(ids, 1, #jobs))
  end
  local mayBeMore = #ids == count or #jobs < #ids
  if mayBeMore then
    bullmq.nudge(queue)
  end
  return jobs, mayBeMore
end

function turnover.isDueWithin(queue, milliseconds)
  local id = redis.call('ZRANGE', queue .. 'delayed', '0', '0')[1]
  return id ~= nil and bullmq.delayLeft(queue, id) <= milliseconds
end

function turnover.lock(queue, job, token, lockMs)
  redis.call('SET', queue .. job.id .. ':lock', token, 'PX', lockMs)
  redis.call('HSET', queue .. job.id, 'processedOn', TIME, 'ats', string.format('%d', job.attemptsStarted))
end

return turnover
