-- Forgets one job's incident, and sends nothing.
-- Input:  job
-- Output: whether there was one

local input = require('redis/request').input
local open = require('store/incidents/open')

return cjson.encode(open.close(input.job))
