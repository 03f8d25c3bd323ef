-- Accepts messages, each in one step: counts its run, drops duplicates, and queues its deliveries.
-- Input:  overheadBytes, mostPerChannel, time: now, as events give it, and messages: a list of
--         { tenant?, job?, traceparent?, enqueuedAt?, isTest?, sealedLink?, text: its text's position }, with one of
--           event: { id, type }, and targets: a list of { channel, refusal? }
--           run: as in intake/alerting/counting, and targets: those that want every run
--           action: as in intake/alerting/actions
-- Texts:  an event's JSON, or a report's, as in intake/alerting/events
-- Output: for as many of the messages as it had time for, a fault or a value: a list of
--         { event, channel, id?, isRepeat?, refusal? }. If nothing was stored,
--         the value is 'erased' if its tenant is, or else the reason

local actions = require('intake/alerting/actions')
local admission = require('intake/admission')
local backlog = require('intake/backlog')
local batch = require('redis/batch')
local clock = require('redis/clock')
local comparing = require('intake/alerting/comparing')
local counting = require('intake/alerting/counting')
local events = require('intake/alerting/events')
local record = require('store/deliveries/record')
local request = require('redis/request')
local sending = require('intake/sending')
local tenants = require('store/tenants/tenant')

-- Work is counted in deliveries. Only Redis knows which reports meet an incident.
local MOST_WORK, INCIDENT_WORK = 100, 3

local input, reports = request.input, 0

local function sendTo(message, target)
  local channelId = target.channel
  local refusal = not message.isTest and (target.refusal or sending.closedReason(channelId)) or nil
  local event = message.event
  local earlier
  if event then
    event.text, earlier = request.text(message.text), sending.find(message, event.id, channelId, refusal)
  else
    event, earlier = events.ofEveryRun(message, channelId, refusal)
  end
  if earlier then
    return sending.restore(earlier, message, event, channelId)
  end
  local isBounded = not record.isOrdered(event.type) and not message.isTest
  local full = isBounded and backlog.admit(channelId, #event.text + input.overheadBytes, input.mostPerChannel)
  return full and sending.refuse(event, channelId, refusal or full)
    or sending.send(message, event, channelId, refusal)
end

-- A fault with one channel is raised only after the others have their deliveries.
local function accept(message)
  if tenants.isErased(message.tenant, message.enqueuedAt) then
    return 'erased'
  end
  local refusal = admission.refusalOf(message)
  if refusal then
    return refusal
  end
  message.receipts = {}
  if message.action then
    actions.take(message)
  elseif message.run then
    reports = reports + 1
    counting.count(message)
  end
  for _, target in ipairs(not message.isSilenced and message.targets or {}) do
    local result = batch.tryInTurn(sendTo, message, target)
    message.receipts[#message.receipts + 1], message.fault = result.value, message.fault or result.fault
  end
  if message.fault then
    error(message.fault, 0)
  end
  return message.action and {} or message.receipts
end

local results = {}
for index, message in ipairs(input.messages) do
  results[index] = batch.tryInTurn(accept, message)
  if sending.count + INCIDENT_WORK * comparing.count >= MOST_WORK then
    break
  end
end
if reports > 0 then
  redis.call('HINCRBY', request.STATE, 'reports', reports)
  redis.call('HSET', request.STATE, 'reportedAt', clock.text(clock.now))
end
sending.commit()
return cjson.encode(results)
