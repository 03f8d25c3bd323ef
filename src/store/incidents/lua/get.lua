-- Shows one job's incident.
-- Input:  job
-- Output: { tenant?, job, jobName?, failures, startedAt, channels: a list of { channel_id, told } }, or null

local input = require('redis/request').input
local viewOf = require('store/incidents/view')

return cjson.encode(viewOf(input.job) or cjson.null)
