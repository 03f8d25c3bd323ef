-- A delivery's BullMQ job, whose hash also holds our own fields. docs/gate.md says what they mean.

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local hash = require('redis/hash')
local names = require('redis/names')

local record = {}

local MOST_ATTEMPTS_KEPT = 100

function record.key(id)
  return bullmq.jobKey(bullmq.deliveries, id)
end

function record.read(id, ...)
  return hash.read(bullmq.jobKey(bullmq.deliveries, id), ...)
end

-- The delivery as dispatch/moves takes it, from its job's data. It fails for data that is damaged.
function record.parse(id, text)
  local data = cjson.decode(text)
  local event = data.event
  return {
    id = id,
    channel = names.of(data.tenant, data.channel),
    job = names.of(data.tenant, string.format('%.0f', event.job.id)),
    event = event.id,
    type = event.type,
    isOrdered = event.type == 'job.failed' or event.type == 'job.recovered',
    refusal = data.refusal,
    isTest = data.isTest,
  }
end

function record.exists(id)
  return bullmq.exists(bullmq.deliveries, id)
end

function record.isUnfinished(id)
  return redis.call('HEXISTS', record.key(id), 'state') == 0 and record.exists(id)
end

function record.isInFlight(id)
  return redis.call('HEXISTS', record.key(id), 'pass') == 1
end

-- BullMQ would go on showing why the attempt before it failed.
function record.logAttempt(id, attempt)
  if not bullmq.log(bullmq.deliveries, id, attempt, MOST_ATTEMPTS_KEPT) then
    bullmq.forgetFailure(bullmq.deliveries, id)
  end
end

-- Has a sleeping delivery ask the gate again, now or after a wait. It does nothing to one that is awake.
function record.wake(id, wait, priority)
  if bullmq.wake(bullmq.deliveries, id, wait) then
    redis.call('HSET', record.key(id), 'readyAt', clock.now + (wait or 0))
    if priority then
      bullmq.setPriority(bullmq.deliveries, id, priority)
    end
  end
end

return record
