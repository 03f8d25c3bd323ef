-- Fails pending deliveries.
-- Input:  deliveries: as in dispatch/moves, reason, dooms?: those that are being sent get no further attempt;
--         the sizes in dispatch/limits
-- Output: for each, as in dispatch/cancelling

local bullmq = require('redis/queues/bullmq')
local cancelling = require('dispatch/cancelling')
local input = require('redis/request').input
local settling = require('dispatch/settling')

local function abandon(delivery)
  settling.abandon(delivery)
  settling.wakeReleased()
  bullmq.nudge(bullmq.deliveries)
end

local results = {}
for index, delivery in ipairs(input.deliveries) do
  results[index] = (input.dooms and cancelling.cancelOrDoom or cancelling.cancel)(
    delivery,
    input.reason,
    abandon
  )
end
return cjson.encode(results)
