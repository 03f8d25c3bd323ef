-- Records that a worker lacks something, for `doctor` to see.
-- Input:  shortage: its name; keepMs
-- Output: true

local input = require('redis/request').input
local keys = require('redis/keys')

redis.call('SET', keys.shortage(input.shortage), '1', 'PX', input.keepMs)
return cjson.encode(true)
