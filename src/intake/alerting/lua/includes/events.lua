-- Makes events from runs. An event's id comes from its job, run and type, so that a repeated report gives the same one.
-- A run whose id another has had adds its date, and a further event of one run adds a time.

local clock = require('redis/clock')
local names = require('redis/names')
local request = require('redis/request')
local sending = require('intake/sending')

local events = {}

local ENDINGS = {
  ['job.failed'] = '_failed',
  ['job.recovered'] = '_recovered',
  ['job.run.failed'] = '_run_failed',
  ['job.run.succeeded'] = '_run_succeeded',
}

local function eventOf(id, eventType, createdAt, rest)
  local head = '{"version":"1","id":"' .. id .. '","type":"' .. eventType .. '","created_at":"' .. createdAt
  return { id = id, type = eventType, text = head .. '",' .. rest .. '}' }
end

-- A report's text has two lines of JSON: its rules, and an object of its `job` and `run`.
function events.rulesOf(message)
  message.rules = message.rules or cjson.decode(string.match(request.text(message.text), '^[^\n]*'))
  return message.rules
end

function events.bodyOf(message)
  local text = request.text(message.text)
  return string.sub(text, string.find(text, '\n', 1, true) + 2, -2)
end

function events.stemOf(jobId, runId)
  return 'evt_' .. names.idOf(jobId) .. '_' .. runId
end

function events.suffixOf(run)
  return '_' .. clock.text(run.firedMs / 1000)
end

-- Gives the receipt of a repeat, if this run has led to such a delivery; and the id that the event has.
function events.find(message, eventType, channelId, refusal)
  local run = message.run
  local id = events.stemOf(message.job, run.id) .. ENDINGS[eventType]
  local earlier, isTaken = sending.findOfRun(message, id, channelId, refusal, run)
  if earlier or not (isTaken or run.isReused or run.isOld) then
    return earlier, id
  end
  local datedId = id .. events.suffixOf(run)
  earlier = sending.find(message, datedId, channelId, refusal)
  return earlier, (earlier or isTaken or run.isReused) and datedId or id
end

-- Gives the event, and the receipt if it is a repeat.
function events.ofEveryRun(message, channelId, refusal)
  local eventType = message.run.isSuccess and 'job.run.succeeded' or 'job.run.failed'
  local earlier, id = events.find(message, eventType, channelId, refusal)
  return eventOf(id, eventType, message.run.firedAt, events.bodyOf(message)), earlier
end

-- An alert, or the recovery of a record that is over. `more` is { isReminder?, fallback? }.
function events.ofIncident(about, incident, channelId, record, more)
  local eventType, run, sent =
    record.overAt and 'job.recovered' or 'job.failed', incident.state.run, record.sent
  local ownId = run.stem .. ENDINGS[eventType] .. run.suffix
  local id, createdAt = ownId, run.firedAt
  if run.isSpent or sent and sent.run == id and not sent.wasRefused or sending.find(about, id, channelId) then
    id, createdAt = string.format('%s_%x', id, clock.peek()), request.input.time
  end
  local row = (record.row or record.failures) < record.failures and ',"in_a_row":' .. record.row or ''
  local fallback = more.fallback and ',"fallback":' .. cjson.encode(more.fallback) or ''
  local ending = (record.endedAt or run.firedAt) ~= run.firedAt and ',"ended_at":"' .. record.endedAt .. '"'
    or ''
  local flags = row .. ending .. (more.isReminder and ',"reminder":true' or '')
  local rest =
    string.format(',"incident":{"failures":%d,"started_at":"%s"%s}', record.failures, record.startedAt, flags)
  local event = eventOf(id, eventType, createdAt, incident.body .. rest .. fallback)
  event.run = ownId
  event.fallbackFor = (more.fallback or record.overAt) and record.fallbackFor or nil
  return event
end

-- For a recovery that no report brings: has the incident describe a success, with these fields where they are known.
function events.describeSuccess(incident, runId, firedAt, status, duration)
  local job = string.match(incident.body, '^(.*),"run":{')
  local run =
    '%s,"run":{"id":%s,"success":true,"http_status":%s,"duration_ms":%s,"error":null,"fired_at":"%s"}'
  incident.body = string.format(
    run,
    job,
    runId,
    status ~= '' and status or 'null',
    duration ~= '' and duration or 'null',
    firedAt
  )
  incident.state.run =
    { stem = events.stemOf(incident.id, runId), suffix = '', firedAt = firedAt, isSpent = true }
end

return events
