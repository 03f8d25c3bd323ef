-- What one channel has been sent of an incident. The incident's hash has two fields for it:
--
-- `channel:<id>`, its mark, once its threshold was reached: the count of failures at its latest alert, or 0 if it
-- asked for none. It is negative while an alert is owed: until that one is queued, and so if intake refuses it.
--
-- `alert:<id>`, as JSON:
--   before, startedAt  the failures that came before the row which reached its threshold, and when that row began
--   first, latest      the microseconds from which its deliveries count: all of them, and those of the latest alert.
--                      They are text, which JSON does not round
--   run                the run that led to the latest
--   misses             how many alerts in a row had failed before the latest
--   hasFailed          the latest has failed for good
--   isTold             one of them was delivered

local keys = require('redis/keys')
local record = require('store/deliveries/record')

local alerts = {}

-- Gives the mark, and the rest as a table. A channel that has been deleted since is another one, and is owed an alert.
function alerts.read(jobId, channelId)
  local fields = redis.call('HMGET', keys.incident(jobId), 'channel:' .. channelId, 'alert:' .. channelId)
  local mark = tonumber(fields[1])
  local isReadable, alert = pcall(cjson.decode, mark and fields[2] or '{}')
  alert = isReadable and type(alert) == 'table' and alert or {}
  local deletedAt = alert.latest and tonumber(redis.pcall('HGET', keys.channel(channelId), 'deletedAt'))
  if deletedAt and deletedAt >= tonumber(alert.latest) then
    mark, alert.isTold = -math.abs(mark), nil
  end
  return mark, alert
end

function alerts.write(jobId, channelId, mark, alert)
  redis.call(
    'HSET',
    keys.incident(jobId),
    'channel:' .. channelId,
    mark,
    'alert:' .. channelId,
    cjson.encode(alert)
  )
end

function alerts.noteQueued(jobId, channelId)
  local key, field = keys.incident(jobId), 'channel:' .. channelId
  redis.call('HSET', key, field, math.abs(redis.call('HGET', key, field)))
end

function alerts.remove(jobId, channelId)
  redis.call('HDEL', keys.incident(jobId), 'channel:' .. channelId, 'alert:' .. channelId)
end

local function newestSince(key, time)
  return redis.call('ZREVRANGEBYSCORE', key, '+inf', time or '-inf', 'LIMIT', 0, 1)[1]
end

local function newestFailed(jobId, channelId, alert)
  return newestSince(keys.failedInOrder(jobId, channelId), alert.latest)
end

-- What became of the latest alert: `pending`, `failed` or `delivered`. It goes by the order's own keys.
-- A place in the order with no unfinished delivery is an alert that will never come.
function alerts.fateOf(jobId, channelId, alert)
  local unfinishedId = newestSince(keys.order(jobId, channelId), alert.latest)
  if unfinishedId then
    return record.isUnfinished(unfinishedId) and 'pending' or 'failed'
  end
  return (alert.hasFailed or newestFailed(jobId, channelId, alert)) and 'failed' or 'delivered'
end

-- Another alert takes the place of the latest, which has failed. A bulk replay is then to send only that one.
function alerts.noteReplaced(jobId, channelId, alert)
  local id = newestFailed(jobId, channelId, alert)
  if id and record.exists(id) then
    redis.call('HSET', record.key(id), 'isReplaced', '1')
  end
end

function alerts.isTold(jobId, channelId)
  local mark, alert = alerts.read(jobId, channelId)
  return alert.isTold or (mark > 0 and alerts.fateOf(jobId, channelId, alert) == 'delivered')
end

return alerts
