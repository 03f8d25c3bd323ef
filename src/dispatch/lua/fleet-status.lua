-- What BullMQ's own counts do not tell of the deployment.
-- Input:  statuses: the channel statuses to count; providers: as in dispatch/rates
-- Output: workers, pendingDeliveries, oldestPending?: { id, since, ageMs }, openIncidents,
--         channels: counts by status, fullChannels: { count, someIds }, invalidRequests: counts by channel type,
--         and inbox and deliveries: { due, oldestWaitingMs, isPaused }.
--         The stream's entries count as due in the inbox

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')
local rates = require('dispatch/rates')
local waits = require('dispatch/waits')

local MOST_LOOKED_AT = 100

-- A retry that is due stays among the delayed jobs for as long as every worker is busy.
local function statusOf(queue)
  local due, firstIds = bullmq.ready(queue)
  local oldest = clock.now
  for _, id in ipairs(firstIds) do
    local readyAt = tonumber(redis.call('HGET', bullmq.jobKey(queue, id), 'readyAt'))
    oldest = math.min(oldest, readyAt or bullmq.addedAt(queue, id) or oldest)
  end
  return { due = due, oldestWaitingMs = clock.now - oldest, isPaused = bullmq.isPaused(queue) }
end

-- Ids are in the order of acceptance, but a replayed one has waited only since its replay.
local function oldestPending()
  local oldest
  for _, id in ipairs(redis.call('ZRANGE', keys.history('pending'), 0, MOST_LOOKED_AT - 1)) do
    local since = batch.try(waits.since, id).value
    if since and (not oldest or since < oldest.since) then
      oldest = { id = id, since = since, ageMs = math.max(0, clock.now - since) }
    end
  end
  return oldest
end

-- A stream whose key is damaged is the reader's to report.
local function withStream(status)
  local first = redis.pcall('XRANGE', keys.messages(), '-', '+', 'COUNT', 1)[1]
  if first then
    status.due = status.due + redis.call('XLEN', keys.messages())
    status.oldestWaitingMs = math.max(status.oldestWaitingMs, clock.now - string.match(first[1], '^%d+'))
  end
  return status
end

local channels = {}
for _, status in ipairs(input.statuses) do
  channels[status] = redis.call('ZCARD', keys.channels(status))
end
local invalidRequests = {}
for channelType, limits in pairs(input.providers) do
  invalidRequests[channelType] = limits.invalid and rates.countInvalid(channelType, limits.invalid)
end
return cjson.encode({
  invalidRequests = invalidRequests,
  workers = redis.call('ZCOUNT', keys.fleet('workers'), clock.now, '+inf'),
  pendingDeliveries = redis.call('ZCARD', keys.history('pending')),
  oldestPending = oldestPending(),
  openIncidents = redis.call('ZCARD', keys.incidents('open')),
  channels = channels,
  fullChannels = {
    count = redis.call('ZCOUNT', keys.channels('full'), clock.now, '+inf'),
    someIds = redis.call('ZRANGEBYSCORE', keys.channels('full'), clock.now, '+inf', 'LIMIT', 0, 5),
  },
  inbox = withStream(statusOf(bullmq.inbox)),
  deliveries = statusOf(bullmq.deliveries),
})
