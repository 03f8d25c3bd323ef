-- Queues deliveries, and finds those that an event has led to already.
-- `about` is { tenant?, job, traceparent?, isTest?, sealedLink? }, and an `event` is { id, type, text }.

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local channels = require('store/channels/channel')
local clock = require('redis/clock')
local history = require('store/deliveries/history')
local ids = require('store/deliveries/ids')
local moves = require('dispatch/moves')
local names = require('redis/names')
local overtaking = require('dispatch/overtaking')
local record = require('store/deliveries/record')
local seen = require('intake/seen')
local tenants = require('store/tenants/tenant')

local sending = { count = 0 }

local whole, brief = {}, {}

local function readChannel(id, ...)
  local channel = channels.readFields(id, ...)
  channel.closedReason = channels.closedReason(channel)
  return channel
end

-- A channel whose record is damaged is not refused here: its delivery meets the fault, and no other does.
local function readOnce(known, id, ...)
  known[id] = known[id] or batch.tryInTurn(readChannel, id, ...).value or { id = id, sealed = '' }
  return known[id]
end

function sending.channel(id)
  -- stylua: ignore
  return readOnce(whole, id, 'type', 'revision', 'movedAt', 'enabledAt', 'lastSuccessAt', 'fallback', 'holdsAlerts',
    'reason', 'status', 'statusSince')
end

function sending.closedReason(id)
  return readOnce(brief, id).closedReason
end

local function field(name, value)
  return value and ',"' .. name .. '":' .. cjson.encode(value) or ''
end

-- Joined as text, since Lua would change the event's large numbers and the order of its fields.
local function queue(id, about, event, channelId, refusal)
  local delivery = {
    id = id,
    channel = channelId,
    job = about.job,
    event = event.id,
    type = event.type,
    isOrdered = record.isOrdered(event.type),
    isTest = about.isTest,
    isRefused = refusal ~= nil,
  }
  local data = (about.tenant and '{"tenant":' .. cjson.encode(about.tenant) .. ',"channel":' or '{"channel":')
    .. cjson.encode(names.idOf(channelId))
    .. ',"event":'
    .. event.text
    .. field('refusal', refusal)
    .. field('traceparent', about.traceparent)
    .. field('fallbackFor', event.fallbackFor)
    .. field('isTest', about.isTest)
    .. field('sealedLink', about.sealedLink)
    .. '}'
  sending.count = sending.count + 1
  local olderId = moves.accept(delivery, data)
  if olderId then
    batch.tryInTurn(overtaking.hurry, delivery, olderId)
  end
end

local function receiptOf(eventId, channelId, id, refusal, isRepeat)
  return { event = eventId, channel = names.idOf(channelId), id = id, refusal = refusal, isRepeat = isRepeat }
end

-- Gives the receipt of a repeat, if the event has led to a delivery, or to one with this refusal.
function sending.find(about, eventId, channelId, refusal)
  local erasedAt = tenants.erasedAt(about.tenant)
  local id = seen.deliveryOf(seen.entry(eventId, channelId), erasedAt)
  if id then
    return receiptOf(eventId, channelId, id, nil, true)
  end
  id = refusal and seen.deliveryOf(seen.entry(eventId, channelId, refusal), erasedAt)
  return id and receiptOf(eventId, channelId, id, refusal, true)
end

-- The same for an event made from a run, which shares its id only with that run. The second result says that
-- another run has had the id.
function sending.findOfRun(about, eventId, channelId, refusal, run)
  local receipt = sending.find(about, eventId, channelId, refusal)
  if not receipt then
    return nil
  end
  local data = bullmq.data(bullmq.deliveries, receipt.id)
  local isSame = data and string.find(data, '"created_at":"' .. run.firedAt, 1, true)
    or not data and run.firedMs <= ids.millisecondsOf(receipt.id)
  return isSame and receipt or nil, not isSame
end

-- For a repeat whose job was removed by hand.
function sending.restore(receipt, about, event, channelId)
  if history.isIn('pending', receipt.id) and not record.exists(receipt.id) then
    queue(receipt.id, about, event, channelId, receipt.refusal)
  end
  return receipt
end

function sending.send(about, event, channelId, refusal)
  local id = ids.at(clock.unique())
  queue(id, about, event, channelId, refusal)
  seen.remember(seen.entry(event.id, channelId, refusal), id)
  return receiptOf(event.id, channelId, id, refusal)
end

function sending.refuse(event, channelId, refusal)
  return receiptOf(event.id, channelId, nil, refusal)
end

-- Ends a script that may have queued or cancelled anything.
function sending.commit()
  clock.save()
  moves.announce()
end

return sending
