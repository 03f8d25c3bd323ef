-- Keeps an open incident in step with what becomes of its deliveries.

local alerts = require('store/incidents/alerts')
local clock = require('redis/clock')
local ids = require('store/deliveries/ids')

local outcomes = {}

-- Gives the channel's mark and record, if the delivery is an alert of the incident that is open now.
local function ownerOf(delivery)
  if not delivery.incidentStartedAt then
    return nil
  end
  local mark, alert = alerts.read(delivery.job, delivery.channel)
  local isEarlier = ids.microsecondsOf(delivery.id) < (tonumber(alert.first) or 0)
  if mark and mark ~= 0 and alert.startedAt == delivery.incidentStartedAt and not isEarlier then
    return mark, alert
  end
end

-- `isLast`: nothing else is on its way to the channel about this job, so this is its last word.
function outcomes.delivered(delivery, isLast)
  if delivery.isRecovery then
    -- Only a replay can bring a recovery after the next incident's alert.
    local mark, alert = alerts.read(delivery.job, delivery.channel)
    if isLast and mark and mark > 0 then
      alerts.write(delivery.job, delivery.channel, -mark, alert)
    end
    return
  end
  local mark, alert = ownerOf(delivery)
  if mark then
    alert.isTold = true
    if isLast then
      mark, alert.latest, alert.hasFailed = math.abs(mark), clock.text(clock.microseconds), nil
    end
    alerts.write(delivery.job, delivery.channel, mark, alert)
  end
end

function outcomes.failed(delivery)
  local mark, alert = ownerOf(delivery)
  if mark and ids.microsecondsOf(delivery.id) >= (tonumber(alert.latest) or 0) then
    alert.hasFailed = true
    alerts.write(delivery.job, delivery.channel, mark, alert)
  end
end

-- An alert that is on its way again counts as the latest, so that a failed run does not double it.
function outcomes.replayed(delivery)
  local mark, alert = ownerOf(delivery)
  if mark and not alerts.isTold(delivery.job, delivery.channel) then
    alert.latest = clock.text(ids.microsecondsOf(delivery.id))
    alerts.write(delivery.job, delivery.channel, math.abs(mark), alert)
  end
end

return outcomes
