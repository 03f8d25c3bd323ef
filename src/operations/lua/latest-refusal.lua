-- Says why the inbox's latest failed job was refused, without reading its data.
-- Input:  nothing
-- Output: the reason, or ''

local bullmq = require('redis/queues/bullmq')

local id = bullmq.latestFailed(bullmq.inbox)
return cjson.encode(id and bullmq.failureOf(bullmq.inbox, id) or '')
