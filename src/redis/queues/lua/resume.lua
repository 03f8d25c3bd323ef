-- Takes a step towards resuming a queue.
-- Input:  queue: its name
-- Output: whether it is resumed

local bullmq = require('redis/queues/bullmq')
local input = require('redis/request').input

local MOST_MOVED = 1000

return cjson.encode(bullmq.resume(bullmq[input.queue], MOST_MOVED))
