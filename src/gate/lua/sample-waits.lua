-- Says why some of the sleeping deliveries wait. The parts together take an even sample, or all if they are few.
-- Input:  size: of the whole sample, part: from 0, parts
-- Output: asleep: how many there are; sample: a list of { reason, ageMs }

local batch = require('runtime/batch')
local bullmq = require('queues/bullmq')
local clock = require('runtime/clock')
local input = require('runtime/request').input
local record = require('deliveries/record')
local waits = require('gate/waits')

local MOST_BYTES = 256 * 1024

local asleep = bullmq.countAsleep(bullmq.deliveries)
local size, sample, bytes = math.min(asleep, input.size), {}, 0

local function take(id)
  local data = bullmq.data(bullmq.deliveries, id)
  bytes = bytes + #data
  local reason = waits.reasonOf(id, record.parse(id, data).channel)
  table.insert(sample, { reason = reason, ageMs = math.max(0, clock.now - waits.since(id)) })
end

for position = input.part, size - 1, input.parts do
  if bytes < MOST_BYTES then
    batch.try(take, bullmq.asleepAt(bullmq.deliveries, math.floor(position * asleep / size)))
  end
end
return cjson.encode({ asleep = asleep, sample = sample })
