-- Counts the deliveries that ended in each of the latest stretches of time.
-- Input:  count, stepMs
-- Output: a list of { from, delivered, failed }, oldest first. The last stretch is still running

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local input = require('redis/request').input

local function endedBefore(time)
  local last = clock.text(time - 1)
  return bullmq.countFinished(bullmq.deliveries, 'completed', last),
    bullmq.countFinished(bullmq.deliveries, 'failed', last)
end

local now = clock.toWall(clock.now)
local from = now - now % input.stepMs - (input.count - 1) * input.stepMs
local stretches, delivered, failed = {}, endedBefore(from)
for index = 1, input.count do
  local allDelivered, allFailed = endedBefore(from + input.stepMs)
  stretches[index] = { from = from, delivered = allDelivered - delivered, failed = allFailed - failed }
  from, delivered, failed = from + input.stepMs, allDelivered, allFailed
end
return cjson.encode(stretches)
