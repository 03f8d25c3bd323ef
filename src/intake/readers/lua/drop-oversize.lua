-- Replaces the data of the inbox's next job if it is too large, as BullMQ would fetch all of it.
-- Input:  mostBytes, data: what stands in for it
-- Output: true

local bullmq = require('redis/queues/bullmq')
local input = require('redis/request').input

local id = bullmq.waiting(bullmq.inbox, 1)[1]
if id and bullmq.dataBytes(bullmq.inbox, id) > input.mostBytes then
  bullmq.replaceData(bullmq.inbox, id, input.data)
end
return cjson.encode(true)
