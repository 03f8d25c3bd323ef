-- A delivery's BullMQ job, whose hash also holds our own fields. docs/architecture.md says what they mean.

local bullmq = require('redis/queues/bullmq')
local hash = require('redis/hash')
local ids = require('store/deliveries/ids')
local names = require('redis/names')

local record = {}

local MOST_ATTEMPTS_KEPT = 100

function record.key(id)
  return bullmq.jobKey(bullmq.deliveries, id)
end

function record.read(id, ...)
  return hash.read(bullmq.jobKey(bullmq.deliveries, id), ...)
end

function record.typeOf(id)
  return id and record.read(id, 'name').name
end

function record.isOrdered(eventType)
  return eventType == 'job.failed' or eventType == 'job.recovered'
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
    isOrdered = record.isOrdered(event.type),
    isRecovery = event.type == 'job.recovered' or nil,
    incidentStartedAt = event.type == 'job.failed'
      and type(event.incident) == 'table'
      and event.incident.started_at,
    refusal = data.refusal,
    traceparent = data.traceparent,
    isTest = data.isTest,
  }
end

function record.exists(id)
  return bullmq.exists(bullmq.deliveries, id)
end

function record.isUnfinished(id)
  return redis.call('HEXISTS', record.key(id), 'state') == 0 and record.exists(id)
end

-- The millisecond of its acceptance or replay.
function record.since(id)
  local replayedAt = tonumber(redis.call('HGET', record.key(id), 'replayedAt'))
  return replayedAt and math.floor(replayedAt / 1000) or ids.millisecondsOf(id)
end

-- Another takes the place of this one, which has failed. A bulk replay is then to send only that.
function record.markReplaced(id)
  if record.exists(id) then
    redis.call('HSET', record.key(id), 'isReplaced', '1')
  end
end

-- Gives how many it has had.
function record.logAttempt(id, attempt)
  return bullmq.log(bullmq.deliveries, id, attempt, MOST_ATTEMPTS_KEPT)
end

return record
