-- Says why deliveries wait.
-- Input:  deliveries: a list of { id, channel }
-- Output: by id, { reason, untilMs?, cause? }, without those that are finished or in flight

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local input = require('redis/request').input
local record = require('store/deliveries/record')
local waits = require('dispatch/waits')

local isPaused, found = bullmq.isPaused(bullmq.deliveries), {}

local function read(delivery)
  if not record.isUnfinished(delivery.id) then
    return
  end
  -- This stands if its channel's record is damaged.
  found[delivery.id] = { reason = 'queued' }
  local reason, endsAt, cause = waits.reasonOf(delivery.id, delivery.channel)
  found[delivery.id] = reason
    and { reason = isPaused and 'paused' or reason, untilMs = endsAt and clock.toWall(endsAt), cause = cause }
end

batch.each(input.deliveries, read)
return cjson.encode(found)
