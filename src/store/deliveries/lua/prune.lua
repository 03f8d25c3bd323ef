-- Removes some of the finished jobs that are past their age or count. BullMQ's own retention would leave their
-- index entries behind, and does nothing while a queue is idle. It also makes the marks that `superseded` owes.
-- Input:  keepDeliveredHours, keepDeliveredCount, keepFailedHours
-- Output: whether there may be more

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local history = require('store/deliveries/history')
local input = require('redis/request').input
local keys = require('redis/keys')
local record = require('store/deliveries/record')
local superseded = require('store/deliveries/superseded')

local MOST_JOBS = 100
local MOST_BYTES = 256 * 1024
-- Time for whoever waits on a test send to read its result, however little history is kept.
local LEAST_KEPT_MS = 1000

local now = clock.toWall(clock.now)

local function unindex(id, text)
  local delivery = record.parse(id, text)
  history.removeTerms(delivery)
  superseded.forget(delivery)
end

local function prune(ending, state, hours, mostKept)
  local old = bullmq.countFinished(bullmq.deliveries, ending, now - hours * 3600000)
  local count = math.min(math.max(old, bullmq.countFinished(bullmq.deliveries, ending) - mostKept), MOST_JOBS)
  local found, bytes = bullmq.oldestFinished(bullmq.deliveries, ending, now - LEAST_KEPT_MS, count), 0
  for _, id in ipairs(found) do
    if bytes > MOST_BYTES then
      return true
    end
    -- Someone else's job is in no index. A damaged one does not say where its entries are, and leaves them to tidy.
    if redis.call('ZREM', keys.history(state), id) == 1 then
      local text = bullmq.data(bullmq.deliveries, id) or ''
      bytes = bytes + #text
      pcall(unindex, id, text)
    end
    bullmq.removeFinished(bullmq.deliveries, ending, id)
  end
  return #found == MOST_JOBS
end

local hasMoreDelivered = prune('completed', 'delivered', input.keepDeliveredHours, input.keepDeliveredCount)
local hasMoreFailed = prune('failed', 'failed', input.keepFailedHours, math.huge)
return cjson.encode(superseded.catchUp() or hasMoreDelivered or hasMoreFailed)
