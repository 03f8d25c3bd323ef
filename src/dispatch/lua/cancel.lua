-- Fails pending deliveries.
-- Input:  ids, reason, isDryRun?, the sizes in dispatch/limits; bulk?: { reason? }, the filter that chose them, with
--         which those that are being sent get no further attempt
-- Output: count: as in store/deliveries/record; results: how many had each result of dispatch/cancelling

local bullmq = require('redis/queues/bullmq')
local cancelling = require('dispatch/cancelling')
local input = require('redis/request').input
local record = require('store/deliveries/record')
local settling = require('dispatch/settling')

local function abandon(delivery)
  settling.abandon(delivery)
  settling.wakeReleased()
  bullmq.nudge(bullmq.deliveries)
end

local cancel, results = input.bulk and cancelling.cancelOrDoom or cancelling.cancel, {}
local count = record.each(input.ids, function(job)
  if not input.bulk or not job.finishedAt and record.isInBulk(job, input.bulk) then
    local result = input.isDryRun and 'done'
      or cancel(record.salvage(job.id, job.data), input.reason, abandon)
    results[result] = (results[result] or 0) + 1
  end
end)
return cjson.encode({ count = count, results = results })
