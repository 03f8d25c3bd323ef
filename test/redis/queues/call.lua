-- Calls one function of the adapter.
-- Input:  queue, method, parameters
-- Output: its results

local bullmq = require('redis/queues/bullmq')
local input = require('redis/request').input

return cjson.encode({ bullmq[input.method](bullmq[input.queue], unpack(input.parameters)) })
