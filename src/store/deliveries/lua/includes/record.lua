-- A delivery's BullMQ job, whose hash also holds our own fields. docs/architecture.md says what they mean.

local bullmq = require('redis/queues/bullmq')
local hash = require('redis/hash')
local ids = require('store/deliveries/ids')
local names = require('redis/names')

local record = {}

local MOST_ATTEMPTS_KEPT, MOST_BYTES = 100, 256 * 1024

local bytesRead = 0

function record.key(id)
  return bullmq.jobKey(bullmq.deliveries, id)
end

function record.read(id, ...)
  return hash.read(bullmq.jobKey(bullmq.deliveries, id), ...)
end

-- Nothing for one that does not exist.
function record.job(id)
  -- stylua: ignore
  local name, data, finishedOn, state, reason, isReplaced, isSuperseded = unpack(redis.call('HMGET', record.key(id),
    'name', 'data', bullmq.FINISHED_AT, 'state', 'reason', 'isReplaced', 'superseded'))
  bytesRead = bytesRead + #(data or '')
  return data
      and {
        id = id,
        type = name,
        data = data,
        finishedAt = tonumber(finishedOn),
        state = state or nil,
        reason = reason or nil,
        isReplaced = isReplaced,
        isSuperseded = isSuperseded,
      }
    or nil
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
  local incident = event.type == 'job.failed' and type(event.incident) == 'table' and event.incident
  return {
    id = id,
    channel = names.of(data.tenant, data.channel),
    job = names.of(data.tenant, string.format('%.0f', event.job.id)),
    event = event.id,
    type = event.type,
    isOrdered = record.isOrdered(event.type),
    isRecovery = event.type == 'job.recovered' or nil,
    incidentStartedAt = incident and type(incident.started_at) == 'string' and incident.started_at,
    refusal = data.refusal,
    traceparent = data.traceparent,
    isTest = data.isTest,
  }
end

-- The same, but of a damaged one it gives only the id, and the channel if the caller knows that.
function record.salvage(id, text, channelId)
  local isRead, delivery = pcall(record.parse, id, text)
  return isRead and delivery or { id = id, channel = channelId or '' }
end

-- Works on the stored jobs at the start of a list, until it has read a script's share, or `work` gives false. That
-- may instead give how many bytes it has read besides jobs. Gives how many of the ids are done with.
function record.each(list, work)
  for position, id in ipairs(list) do
    local job = record.job(id)
    local more = job and work(job)
    if more == false then
      return position - 1
    end
    bytesRead = bytesRead + (more or 0)
    if bytesRead >= MOST_BYTES then
      return position
    end
  end
  return #list
end

-- Whether it failed for this reason or, while it is pending, its last attempt did. JSON escapes quotes within a text.
function record.hasReason(job, code)
  local text = job.reason or bullmq.logLines(bullmq.deliveries, job.id, 1)[1] or ''
  return string.find(text, '"code":"' .. code .. '"', 1, true) ~= nil
end

-- Whether a bulk change is for it. Few need parsing to show that they are no test send.
function record.isInBulk(job, bulk)
  local isTest = string.find(job.data, '"isTest":true', 1, true) and record.salvage(job.id, job.data).isTest
  return not isTest and (not bulk.reason or record.hasReason(job, bulk.reason))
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
