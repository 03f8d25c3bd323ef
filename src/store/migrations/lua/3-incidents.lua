-- Rewrites each open incident as a state and a record for each channel, and gives its job a record. Format 2 kept no
-- rules and no event, so a channel that was alerted is taken to want the recovery, and the history gives the event.
-- Input:  as in store/migrations/progress
-- Output: the same

local clock = require('redis/clock')
local names = require('redis/names')
local progress = require('store/migrations/progress')
local walks = require('store/migrations/walks')

local key = progress.key
local STRETCH, MOST_DELIVERIES, KEPT_MS = 60, 20, 400 * 24 * 3600000

local bytesLeft = 256 * 1024

local function bodyOf(jobId, old)
  for _, id in ipairs(walks.deliveriesOf(jobId, MOST_DELIVERIES)) do
    local deliveryKey = key('deliveries:' .. id)
    local data = redis.call('HGET', deliveryKey, 'name') == 'job.failed'
        and redis.call('HGET', deliveryKey, 'data')
      or ''
    local body =
      string.match(data, '"created_at":"[^"]*",("job":{.*}),"incident":{"failures":%d+,"started_at"')
    bytesLeft = bytesLeft - #data - 100
    if body then
      return body
    end
  end
  return string.format(
    '"job":{"id":%s,"name":%s,"url":"","history_url":""},"run":{"id":%s,"success":false,"http_status":null,'
      .. '"duration_ms":null,"error":null,"fired_at":"%s"}',
    names.idOf(jobId),
    cjson.encode(old.jobName or ''),
    old.lastRun or '0',
    old.lastFiredAt
  )
end

local function newestSince(name, time)
  return redis.call('ZREVRANGEBYSCORE', key(name), '+inf', time or '-inf', 'LIMIT', 0, 1)[1]
end

-- `mark` is the count of failures at the latest alert, 0 if none was wanted, and negative if it was refused.
local function recordOf(jobId, channelId, state, mark, alert)
  local before, pair = alert.before or 0, jobId .. ':' .. channelId
  local record = {
    failures = state.failures - before,
    row = math.min(state.row, state.failures - before),
    startedAt = alert.startedAt or state.startedAt,
    wantsFailed = mark ~= 0,
    wantsRecovered = true,
    recoverAfter = state.successes + 1,
  }
  if mark == 0 then
    return record
  end
  local pendingId, failedId =
    newestSince('order:' .. pair, alert.latest), newestSince('unsent:' .. pair, alert.latest)
  local fate = pendingId and 'pending'
    or (mark < 0 or alert.hasFailed or failedId) and 'failed'
    or 'delivered'
  local latest = tonumber(alert.latest) or clock.microseconds
  record.first = string.format('d%013x', tonumber(alert.first) or 0)
  record.sent = {
    id = pendingId or failedId or record.first,
    at = math.floor(latest / 1000),
    failures = math.abs(mark) - before,
    misses = 0,
    state = fate,
    endedAt = fate == 'failed' and clock.text(clock.microseconds) or nil,
  }
  local reason = fate == 'failed'
      and failedId
      and redis.call('HGET', key('deliveries:' .. failedId), 'reason')
    or ''
  if string.find(reason, '"code":"cancelled"', 1, true) then
    record.sent.state = 'cancelled'
  end
  local deletedAt = tonumber(redis.call('HGET', key('channel:' .. channelId), 'deletedAt')) or 0
  if (alert.isTold or fate == 'delivered') and deletedAt < latest then
    record.toldAt, record.hasHeard = string.format('%x', latest), true
  end
  record.untoldSince = fate ~= 'delivered' and record.sent.at or nil
  return record
end

-- A name may quote the job's URL, which an incident did not keep.
local function withoutSecrets(name)
  return (string.gsub(string.gsub(name, '://%S*@', '://[hidden]@'), '(://[^%s?]*%?)%S+', '%1[hidden]'))
end

local function migrate(jobId)
  local incidentKey, old = key('incident:' .. jobId), {}
  local fields = redis.call('HGETALL', incidentKey)
  for index = 1, #fields, 2 do
    old[fields[index]] = fields[index + 1]
  end
  old.lastFiredAt = old.lastFiredAt or old.startedAt
  local stem = 'evt_' .. names.idOf(jobId) .. '_' .. (old.lastRun or '0')
  local state = {
    isOpen = true,
    failures = tonumber(old.failures),
    startedAt = old.startedAt,
    row = old.failures - (old.rowStart or 0),
    rowStartedAt = old.rowStartedAt or old.startedAt,
    successes = tonumber(old.successes) or 0,
    name = old.jobName and withoutSecrets(old.jobName),
    -- Each failure gave the key its whole lifetime.
    reportedAt = clock.now - math.max(0, KEPT_MS - redis.call('PTTL', incidentKey)) % KEPT_MS,
    run = { stem = stem, suffix = '', firedAt = old.lastFiredAt, isSpent = true },
  }
  local new = { 'state', cjson.encode(state) }
  for field, mark in pairs(old) do
    local channelId = string.match(field, '^channel:(.*)$')
    if channelId then
      local isReadable, alert = pcall(cjson.decode, old['alert:' .. channelId])
      local record = recordOf(jobId, channelId, state, tonumber(mark), isReadable and alert or {})
      new[#new + 1], new[#new + 2], bytesLeft = field, cjson.encode(record), bytesLeft - 1000
      redis.call('ZADD', key('incidents:by-channel'), 0, channelId .. '\n' .. jobId)
    end
  end
  if #new > 2 then
    new[#new + 1], new[#new + 2] = 'body', bodyOf(jobId, old)
  end
  redis.call('DEL', incidentKey)
  redis.call('HSET', incidentKey, unpack(new))
  redis.call('ZADD', key('incidents:due'), clock.now, jobId)
  local tenant, second = names.tenantOf(jobId), clock.text(math.floor(state.reportedAt / 1000))
  local job = {
    second,
    'f',
    old.lastRun or '0',
    old.lastFiredAt,
    '',
    '',
    '',
    old.lastFiredAt,
    '',
    '',
    state.name or '',
  }
  redis.call(
    'HSET',
    key(tenant and 'tenant:jobs:' .. tenant or 'jobs'),
    names.idOf(jobId),
    table.concat(job, '\n')
  )
end

return progress.run(function(cursor)
  return walks.incidents(cursor, STRETCH, function(jobId)
    -- One that cannot be read is removed at its review.
    if not pcall(migrate, jobId) then
      redis.call('ZADD', key('incidents:due'), clock.now, jobId)
    end
    return bytesLeft <= 0
  end)
end)
