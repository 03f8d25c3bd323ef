-- Says why deliveries wait.
-- Input:  deliveries: a list of { id, channel }
-- Output: by id, { reason, untilMs? }, without those that are finished or in flight

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local input = require('redis/request').input
local record = require('store/deliveries/record')
local waits = require('dispatch/waits')

local isPaused, found = bullmq.isPaused(bullmq.deliveries), {}

local function read(delivery)
  if not record.isUnfinished(delivery.id) or waits.isInFlight(delivery.id) then
    return
  end
  found[delivery.id] = { reason = isPaused and 'paused' or 'queued' }
  if not isPaused then
    local reason, untilMs = waits.reasonOf(delivery.id, delivery.channel)
    found[delivery.id] = { reason = reason, untilMs = untilMs }
  end
end

batch.each(input.deliveries, read)
return cjson.encode(found)
