-- Calls one function of the adapter.
-- Input:  queue, method, parameters
-- Output: its results

local bullmq = require('redis/queues/bullmq')
local input = require('redis/request').input
local later = require('redis/later')

local results = { bullmq[input.method](bullmq[input.queue], unpack(input.parameters)) }
later.flush()
for index, result in ipairs(results) do
  results[index] = result == math.huge and 'never' or result
end
return cjson.encode(results)
