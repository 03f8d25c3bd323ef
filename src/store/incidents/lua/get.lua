-- Shows one job's incident.
-- Input:  job
-- Output: as in store/incidents/view, or null

local input = require('redis/request').input
local viewOf = require('store/incidents/view')

return cjson.encode(viewOf(input.job) or cjson.null)
