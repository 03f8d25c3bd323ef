-- Reads deliveries from the start of a list, until it has read its share.
-- Input:  ids
-- Output: deliveries: a list of { id, data, attempts, acceptedAt, state?, reason?, finishedAt?, superseded?, digest? },
--         without those that do not exist; count: how many of the ids it looked at

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local ids = require('store/deliveries/ids')
local input = require('redis/request').input
local record = require('store/deliveries/record')

local MOST_BYTES = 256 * 1024

local deliveries, bytes, count = {}, 0, 0
while count < #input.ids and bytes < MOST_BYTES do
  count = count + 1
  local id = input.ids[count]
  local data = bullmq.data(bullmq.deliveries, id)
  if data then
    local delivery = record.read(id, 'state', 'reason', 'superseded', 'digest')
    delivery.id, delivery.data = id, data
    delivery.acceptedAt = clock.toWall(ids.millisecondsOf(id))
    delivery.finishedAt = bullmq.finishedAt(bullmq.deliveries, id)
    delivery.attempts = bullmq.logLines(bullmq.deliveries, id)
    table.insert(deliveries, delivery)
    bytes = bytes + #data
    for _, attempt in ipairs(delivery.attempts) do
      bytes = bytes + #attempt
    end
  end
end
return cjson.encode({ deliveries = deliveries, count = count })
