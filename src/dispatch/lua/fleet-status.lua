-- The state of the whole deployment.
-- Input:  providers and tenantSlots: as in dispatch/limits
-- Output: workers: as in dispatch/workers, pendingDeliveries, oldestPending?: { id, since, ageMs }, untoldIncidents,
--         reports, reportedAt?, fullChannels: { count, someIds }, invalidRequests: counts by channel type, testWaitMs,
--         and inbox and deliveries: { backlog, active, oldestWaitingMs, failed, isPaused }.
--         The stream's entries count in the inbox
local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local countReady = require('dispatch/readiness')
local holds = require('dispatch/holds')
local input = require('redis/request').input
local keys = require('redis/keys')
local line = require('dispatch/line')
local record = require('store/deliveries/record')
local workers = require('dispatch/workers')

local MOST_LOOKED_AT, UNTOLD_AFTER_MS = 100, 10 * 60000

-- `more` wait besides the jobs that BullMQ knows to be ready, the first of them since this wall time.
local function statusOf(queue, more, moreSince)
  local active, ready, since = bullmq.ready(queue)
  return {
    backlog = active + ready + more,
    active = active,
    oldestWaitingMs = math.max(0, clock.toWall(clock.now) - math.min(since, moreSince)),
    failed = bullmq.countFinished(queue, 'failed'),
    isPaused = bullmq.isPaused(queue),
  }
end

-- Ids are in the order of acceptance, but a replayed one has waited only since its replay.
local function oldestPending()
  local oldest
  for _, id in ipairs(redis.call('ZRANGE', keys.history('pending'), 0, MOST_LOOKED_AT - 1)) do
    local since = batch.try(record.since, id).value
    if since and (not oldest or clock.toWall(since) < oldest.since) then
      oldest = { id = id, since = clock.toWall(since), ageMs = math.max(0, clock.now - since) }
    end
  end
  return oldest
end

-- A stream whose key is damaged is the reader's to report.
local function countStream()
  local first = redis.pcall('XRANGE', keys.messages(), '-', '+', 'COUNT', 1)[1]
  return first and redis.call('XLEN', keys.messages()) or 0,
    first and tonumber(string.match(first[1], '^%d+')) or math.huge
end

local invalidRequests = {}
for channelType, limits in pairs(input.providers) do
  invalidRequests[channelType] = limits.invalid and holds.count('invalid:' .. channelType)
end
local reports, reportedAt = unpack(redis.call('HMGET', keys.fleet('state'), 'reports', 'reportedAt'))
local ready, readySince = countReady(input.tenantSlots)
return cjson.encode({
  invalidRequests = invalidRequests,
  workers = workers.list(),
  pendingDeliveries = redis.call('ZCARD', keys.history('pending')),
  oldestPending = oldestPending(),
  untoldIncidents = redis.call('ZCOUNT', keys.incidents('untold'), '-inf', clock.now - UNTOLD_AFTER_MS),
  reports = tonumber(reports) or 0,
  reportedAt = reportedAt and clock.toWall(tonumber(reportedAt)) or nil,
  testWaitMs = line.TEST_WAIT_MS,
  fullChannels = {
    count = redis.call('ZCOUNT', keys.channels('full'), clock.now, '+inf'),
    someIds = redis.call('ZRANGEBYSCORE', keys.channels('full'), clock.now, '+inf', 'LIMIT', 0, 5),
  },
  inbox = statusOf(bullmq.inbox, countStream()),
  deliveries = statusOf(bullmq.deliveries, ready, clock.toWall(readySince)),
})
