-- Says why some of the pending deliveries wait. The parts together take an even sample, or all if they are few.
-- Input:  size: of the whole sample, part: from 0, parts
-- Output: pending: how many there are; sample: a list of { reason?, ageMs }

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')
local record = require('store/deliveries/record')
local waits = require('dispatch/waits')

local MOST_BYTES = 256 * 1024
local GOLDEN_RATIO = 0.618034

local pending = redis.call('ZCARD', keys.history('pending'))
local size, sample, bytes = math.min(pending, input.size), {}, 0

local function take(id)
  local data = bullmq.data(bullmq.deliveries, id)
  bytes = bytes + #data
  local reason = waits.reasonOf(id, record.parse(id, data).channel)
  table.insert(sample, { reason = reason, ageMs = math.max(0, clock.now - record.since(id)) })
end

local function commonDivisor(left, right)
  return right == 0 and left or commonDivisor(right, left % right)
end

-- Large events end a part early, so any run of these strides is spread evenly. All of them visit each position once.
local stride = math.floor(size * GOLDEN_RATIO + 0.5)
while commonDivisor(size, stride) > 1 do
  stride = stride + 1
end

local share = math.ceil(size / input.parts)
for step = input.part * share, math.min(size, (input.part + 1) * share) - 1 do
  if bytes < MOST_BYTES then
    local position = math.floor(step * stride % size * pending / size)
    batch.try(take, redis.call('ZRANGE', keys.history('pending'), position, position)[1])
  end
end
return cjson.encode({ pending = pending, sample = sample })
