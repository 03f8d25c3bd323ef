-- Format 1 kept neither an incident's name nor which alert a channel was sent last. The history tells both.
-- Input:  as in store/migrations/progress
-- Output: the same

local hash = require('redis/hash')
local progress = require('store/migrations/progress')
local walks = require('store/migrations/walks')

local key = progress.key
local STRETCH, MOST_DELIVERIES = 100, 100

-- In bytes of deliveries read, or their worth.
local workLeft = 256 * 1024

-- Gives the job's name and, by channel, the microsecond of the incident's latest alert.
local function readHistory(jobId, startedAt)
  local name, latest = nil, {}
  for _, id in ipairs(walks.deliveriesOf(jobId, MOST_DELIVERIES)) do
    local isWanted = not name or redis.call('HGET', key('deliveries:' .. id), 'name') == 'job.failed'
    local text = isWanted and workLeft > -1e6 and redis.call('HGET', key('deliveries:' .. id), 'data') or ''
    workLeft = workLeft - #text - 100
    pcall(function()
      local data = cjson.decode(text)
      name = name or data.event.job.name
      if data.event.type == 'job.failed' and data.event.incident.started_at == startedAt then
        latest[data.channel] = latest[data.channel] or string.format('%d', tonumber(string.sub(id, 2), 16))
      end
    end)
  end
  return name, latest
end

local function complete(jobId)
  local incidentKey = key('incident:' .. jobId)
  local incident = hash.read(incidentKey, 'startedAt', 'jobName', 'lastFiredAt')
  if not incident.startedAt then
    return redis.call('ZREM', key('incidents:open'), jobId)
  end
  local name, latest
  for _, field in ipairs(redis.call('HKEYS', incidentKey)) do
    local channelId = string.match(field, '^channel:(.*)$')
    local alert = channelId and cjson.decode(redis.call('HGET', incidentKey, 'alert:' .. channelId) or '{}')
    workLeft = workLeft - 200
    if alert and not alert.startedAt then
      if not latest then
        name, latest = readHistory(jobId, incident.startedAt)
      end
      alert.before, alert.startedAt, alert.latest = 0, incident.startedAt, alert.latest or latest[channelId]
      redis.call('HSET', incidentKey, 'alert:' .. channelId, cjson.encode(alert))
    end
  end
  if not incident.jobName then
    name = name or readHistory(jobId, incident.startedAt)
    hash.write(incidentKey, { jobName = name, lastFiredAt = incident.lastFiredAt or incident.startedAt })
  end
end

return progress.run(function(cursor)
  return walks.incidents(cursor, STRETCH, function(jobId)
    pcall(complete, jobId)
    return workLeft <= 0
  end)
end)
