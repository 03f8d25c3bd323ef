-- Keeps a channel's record in step with what becomes of its deliveries. Each change has the incident reviewed.

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local incidents = require('store/incidents/incident')
local keys = require('redis/keys')

local outcomes = {}

-- With it, whether the delivery is one of those that say what the record now has to say.
local function recordOf(delivery)
  local isOurs = delivery.isRecovery or delivery.incidentStartedAt
  local record = isOurs and incidents.readRecord(delivery.job, delivery.channel)
  return record,
    record and record.sent and delivery.id >= record.first and not delivery.isRecovery == not record.overAt
end

local function channelField(delivery, field)
  local value = redis.pcall('HGET', keys.channel(delivery.channel), field)
  return type(value) == 'string' and value or nil
end

-- `isLast`: nothing else is on its way to the channel about this job, so this is its last word.
function outcomes.delivered(delivery, isLast)
  local record, isCurrent = recordOf(delivery)
  if not record then
    return
  end
  record.hasHeard = not delivery.isRecovery or nil
  if isCurrent and (isLast or record.sent.id == delivery.id) then
    record.sent.state, record.sent.wasRefused = 'delivered', nil
  end
  if delivery.isRecovery then
    -- Only a replay can bring a recovery after the next incident's alert.
    record.toldAt = not isLast and record.toldAt or nil
  elseif isCurrent then
    local revision = delivery.revision or channelField(delivery, 'revision')
    if record.toldAt ~= revision then
      record.toldBy = delivery.id ~= record.first and delivery.id or nil
    end
    record.toldAt, record.untoldSince = revision, nil
    -- In a storm, the review that would do this can be a while.
    redis.call('ZREM', incidents.UNTOLD, delivery.job)
  end
  incidents.writeRecord(delivery.job, delivery.channel, record)
end

-- An attempt that got no answer may have opened an alert that only a recovery closes.
local function mayHavePaged(delivery)
  return not delivery.isRecovery
    and channelField(delivery, 'holdsAlerts')
    and string.find(table.concat(bullmq.logLines(bullmq.deliveries, delivery.id)), '"status":null', 1, true)
end

function outcomes.failed(delivery, reason)
  local record = recordOf(delivery)
  if not record then
    return
  end
  local sent = record.sent
  record.hasHeard = record.hasHeard or mayHavePaged(delivery) and true or nil
  if sent and sent.id == delivery.id then
    sent.state = reason.code == 'cancelled' and 'cancelled' or 'failed'
    sent.endedAt, sent.reason = clock.text(clock.microseconds), reason.message
  end
  incidents.writeRecord(delivery.job, delivery.channel, record)
end

-- One that is on its way again counts as the latest, so that it is not doubled.
function outcomes.replayed(delivery)
  local record, isCurrent = recordOf(delivery)
  if
    isCurrent
    and record.sent.state ~= 'delivered'
    and (record.sent.state ~= 'pending' or record.sent.wasRefused)
  then
    record.sent.id, record.sent.state, record.sent.wasRefused = delivery.id, 'pending', nil
    incidents.writeRecord(delivery.job, delivery.channel, record)
  end
end

return outcomes
