-- What is true of a cron job that has failed, and what each channel was told. It is one hash.
--
-- `state`, as JSON:
--   isOpen                   the job is down, or a channel waits for more successes. Otherwise only recoveries are owed
--   failures, startedAt      since it opened
--   row, rowStartedAt, upAt  the latest failures in a row, and when the success before them was fired
--   successes                in a row since then
--   name, reportedAt, openedAt: when the report that opened it was sent
--   unreached                by id, the threshold of each channel that has no record; 0 if it wants only every run
--   run                      the one that `body` describes: { stem, suffix: of its events' ids, firedAt }
-- `body`: the `job` and `run` of its events, as JSON text
-- `channel:<name>`, as JSON, from when the channel's threshold is reached until it has its recovery:
--   wantsFailed, wantsRecovered, recoverAfter, repeatEvery, repeatMs, isDropped, isRefused  by the latest report
--   failures, row, startedAt  as its events give them
--   fallbackFor               the channel that it stands in for
--   overAt, endedAt, isClosed when its recovery became due, and the date of that run; and that the job was closed
--   first, sent               the id of its first delivery, and its latest: { id, run, at, failures, misses: how many
--                             had failed before it, state, endedAt, reason, wasRefused, isFallback }
--   toldAt, untoldSince       the channel's revision when it took an alert, and since when it has not
--   toldBy                    the id of that alert, unless it is `first`
--   hasHeard                  its last word is an alert, if only of an earlier incident
--   begunAt                   no alert that it may still hold is older

local clock = require('redis/clock')
local holdings = require('store/tenants/holdings')
local keys = require('redis/keys')
local listing = require('redis/listing')
local names = require('redis/names')
local stale = require('store/incidents/stale')
local tenants = require('store/tenants/tenant')

-- DUE has when to review each, and UNTOLD since when each that is down has reached no channel.
local incidents = { DUE = keys.incidents('due'), UNTOLD = keys.incidents('untold') }

function incidents.list(tenant)
  return tenant and keys.tenant('incidents', tenant) or keys.incidents('open')
end

function incidents.exists(jobId)
  return redis.call('EXISTS', keys.incident(jobId)) == 1
end

-- Whether it has at least so many records of channels.
function incidents.hasRecords(jobId, count)
  return redis.call('HLEN', keys.incident(jobId)) >= #{ 'state', 'body' } + count
end

function incidents.isOpen(jobId)
  return redis.call('ZSCORE', incidents.list(), jobId) ~= false
end

local function decode(text, needed)
  local isReadable, value = pcall(cjson.decode, text)
  return isReadable and type(value) == 'table' and value[needed] and value or nil
end

-- A damaged record is taken for one that is owed both an alert and a recovery, as that is the safer doubt.
local function decodeRecord(text, state)
  return decode(text, 'startedAt')
    or { failures = state.row, startedAt = state.rowStartedAt, hasHeard = true, wantsRecovered = true }
end

-- Gives { id, state, body, records: by channel, channels: their names in order, bytes }.
function incidents.read(jobId)
  local fields, texts = redis.call('HGETALL', keys.incident(jobId)), {}
  local incident = { id = jobId, records = {}, channels = {}, texts = texts, bytes = 0 }
  for index = 1, #fields, 2 do
    texts[fields[index]], incident.bytes = fields[index + 1], incident.bytes + #fields[index + 1]
    incident.channels[#incident.channels + 1] = string.match(fields[index], '^channel:(.*)$')
  end
  incident.state, incident.body =
    decode(texts.state, 'failures') or { failures = 0, successes = 0 }, texts.body
  incident.wasOpen = incident.state.isOpen
  table.sort(incident.channels)
  for _, channelId in ipairs(incident.channels) do
    incident.records[channelId] = decodeRecord(texts['channel:' .. channelId], incident.state)
  end
  return incident
end

function incidents.isDownBy(state)
  return state.isOpen and state.successes == 0 or false
end

function incidents.isDown(jobId)
  local text = redis.call('HGET', keys.incident(jobId), 'state')
  return incidents.isDownBy(text and decode(text, 'failures') or {})
end

function incidents.readRecord(jobId, channelId)
  local text = redis.call('HGET', keys.incident(jobId), 'channel:' .. channelId)
  return text and decode(text, 'startedAt') or nil
end

function incidents.review(jobId, time)
  redis.call('ZADD', incidents.DUE, clock.text(time), jobId)
end

function incidents.writeRecord(jobId, channelId, record)
  redis.call('HSET', keys.incident(jobId), 'channel:' .. channelId, cjson.encode(record))
  incidents.review(jobId, clock.now)
end

-- Being told belongs to an address: `movedAt` is the revision at which the channel got its present one.
function incidents.isTold(record, channel)
  return channel.sealed ~= nil and record.toldAt ~= nil and record.toldAt >= (channel.movedAt or '')
end

local function updateLists(incident)
  local jobId, tenant = incident.id, names.tenantOf(incident.id)
  if not incident.state.isOpen then
    redis.call('ZREM', incidents.list(), jobId)
    redis.call('ZREM', incidents.list(tenant), jobId)
    holdings.touch(tenant)
  elseif not incident.wasOpen then
    local position = listing.append(incidents.list(), jobId)
    if tenant then
      redis.call('ZADD', incidents.list(tenant), position, jobId)
      tenants.register(tenant)
    end
  end
  incident.wasOpen = incident.state.isOpen
end

-- Stores what has changed. One that is not open and has no record is removed.
function incidents.save(incident, reviewAt, untoldSince)
  local jobId, key, changed, hasRecords = incident.id, keys.incident(incident.id), {}, next(incident.records)
  local function put(field, text)
    if text and text ~= incident.texts[field] then
      changed[#changed + 1], changed[#changed + 2] = field, text
    elseif not text and incident.texts[field] then
      redis.call('HDEL', key, field)
    end
    incident.texts[field] = text
  end
  for _, channelId in ipairs(incident.channels) do
    local record, field = incident.records[channelId], 'channel:' .. channelId
    if record and not incident.texts[field] then
      redis.call('ZADD', stale.INDEX, '0', stale.entryOf(channelId, jobId))
    elseif not record then
      redis.call('ZREM', stale.INDEX, stale.entryOf(channelId, jobId))
    end
    put(field, record and cjson.encode(record))
  end
  local isKept = incident.state.isOpen or hasRecords
  put('body', hasRecords and incident.body)
  put('state', isKept and cjson.encode(incident.state))
  if #changed > 0 then
    redis.call('HSET', key, unpack(changed))
  end
  updateLists(incident)
  if isKept then
    incidents.review(jobId, reviewAt)
  else
    redis.call('ZREM', incidents.DUE, jobId)
  end
  if untoldSince then
    redis.call('ZADD', incidents.UNTOLD, clock.text(untoldSince), jobId)
  else
    redis.call('ZREM', incidents.UNTOLD, jobId)
  end
end

function incidents.remove(jobId)
  local isRead, incident = pcall(incidents.read, jobId)
  local channels = isRead and incident.channels or {}
  redis.call('UNLINK', keys.incident(jobId))
  incidents.save({ id = jobId, state = {}, records = {}, channels = channels, texts = {} })
end

return incidents
