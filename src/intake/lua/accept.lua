-- Accepts messages, each in one step: counts its run, drops duplicates, and queues its deliveries.
-- Input:  deduplicationMs, overheadBytes, backlog: { mostPerChannel, roomBytes? }, and messages: a list of
--         { tenant?, traceparent?, enqueuedAt?, job, run?, isTest?, candidates: a list of
--           { event, type, text: the position of the event's JSON, channel, isOrdered, isConditional, refusal? } }
-- Texts:  the events' JSON
-- Output: for each message, a fault or a value: for each candidate, { id?, isRepeat?, refusal? }, or null if the
--         rules send nothing. The value is 'erased' if its tenant is, and nothing is then stored

local alerts = require('store/incidents/alerts')
local backlog = require('intake/backlog')
local batch = require('redis/batch')
local channels = require('store/channels/channel')
local clock = require('redis/clock')
local hash = require('redis/hash')
local history = require('store/deliveries/history')
local ids = require('store/deliveries/ids')
local keys = require('redis/keys')
local moves = require('dispatch/moves')
local names = require('redis/names')
local overtaking = require('dispatch/overtaking')
local record = require('store/deliveries/record')
local request = require('redis/request')
local runs = require('store/incidents/runs')
local seen = require('intake/seen')
local tenants = require('store/tenants/tenant')

local input = request.input
local closedReasons, hasQueued = {}, false

local function closedReasonOf(id)
  local channel = hash.read(keys.channel(id), 'sealed', 'disabled', 'deletedAt')
  channel.id = id
  return channels.closedReason(channel)
end

-- A channel whose record is damaged is not refused here: its delivery meets the fault, and no other does.
local function refusalOf(candidate)
  local id = candidate.channel
  if closedReasons[id] == nil then
    closedReasons[id] = batch.tryInTurn(closedReasonOf, id).value or false
  end
  return candidate.refusal or closedReasons[id] or nil
end

-- Joined as text, since Lua would change the event's large numbers and the order of its fields.
local function dataOf(message, candidate, incident, refusal)
  local event = request.text(candidate.text)
  if incident then
    local field =
      string.format(',"incident":{"failures":%d,"started_at":"%s"}}', incident.failures, incident.startedAt)
    event = string.sub(event, 1, -2) .. field
  end
  local tenant = message.tenant and '"tenant":' .. cjson.encode(message.tenant) .. ',' or ''
  local channel = cjson.encode(names.idOf(candidate.channel))
  return string.format('{%s"channel":%s,"event":', tenant, channel)
    .. event
    .. (refusal and ',"refusal":' .. cjson.encode(refusal) or '')
    .. (message.traceparent and ',"traceparent":' .. cjson.encode(message.traceparent) or '')
    .. (message.isTest and ',"isTest":true}' or '}')
end

local function queue(id, message, candidate, incident, refusal)
  local delivery = {
    id = id,
    channel = candidate.channel,
    job = message.job,
    event = candidate.event,
    type = candidate.type,
    isOrdered = candidate.isOrdered,
    isTest = message.isTest,
    isRefused = refusal ~= nil,
  }
  hasQueued = true
  local olderId = moves.accept(delivery, dataOf(message, candidate, incident, refusal))
  if olderId then
    batch.tryInTurn(overtaking.hurry, delivery, olderId)
  end
end

local function acceptCandidate(message, candidate, incident)
  local entry, erasedAt = seen.entry(candidate.event, candidate.channel), tenants.erasedAt(message.tenant)
  local id = seen.deliveryOf(entry, input.deduplicationMs, erasedAt)
  local refusal = not id and not message.isTest and refusalOf(candidate) or nil
  if refusal then
    entry = seen.entry(candidate.event, candidate.channel, refusal)
    id = seen.deliveryOf(entry, input.deduplicationMs, erasedAt)
  end

  if id then
    -- Its job was removed by hand.
    if history.isIn('pending', id) and not record.exists(id) then
      queue(id, message, candidate, incident, refusal)
    end
    return { id = id, isRepeat = true, refusal = refusal }
  end

  if incident and incident.isRepeat and not runs.isStillTrue(message.job, message.run, candidate.channel) then
    return nil
  elseif not candidate.isOrdered and not message.isTest then
    local full =
      backlog.admit(candidate.channel, #request.text(candidate.text) + input.overheadBytes, input.backlog)
    if full then
      return { refusal = refusal or full }
    end
  end
  id = ids.at(clock.unique())
  queue(id, message, candidate, incident, refusal)
  seen.remember(entry, id, input.deduplicationMs)
  if incident and not refusal and not message.run.isSuccess then
    alerts.noteQueued(message.job, candidate.channel)
  end
  return { id = id, refusal = refusal }
end

-- By channel, the incident that it is to hear of.
local function decide(message)
  local function isRefused(channelId)
    for _, candidate in ipairs(message.candidates) do
      if candidate.channel == channelId then
        return refusalOf(candidate)
      end
    end
  end
  local told, intake = {}, { isRefused = isRefused, nextTime = clock.peek() }
  for _, incident in ipairs(runs.decide(message.job, message.run, intake)) do
    told[incident.channel] = incident
  end
  return told
end

-- A fault with one channel is raised only after the others have their deliveries.
local function accept(message)
  if tenants.isErased(message.tenant, message.enqueuedAt) then
    return 'erased'
  end
  local told, results, fault = message.run and decide(message), {}, nil
  for position, candidate in ipairs(message.candidates) do
    local incident = candidate.isConditional and told[candidate.channel]
    local isDue = incident or not candidate.isConditional
    local result = isDue and batch.tryInTurn(acceptCandidate, message, candidate, incident)
    results[position], fault = result and result.value or cjson.null, fault or result and result.fault
  end
  if fault then
    error(fault, 0)
  end
  return results
end

local results = batch.each(input.messages, accept, batch.tryInTurn)
if hasQueued then
  clock.save()
  moves.announce()
end
return cjson.encode(results)
