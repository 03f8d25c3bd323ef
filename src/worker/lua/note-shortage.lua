-- Records that a worker lacks something, for `doctor` to see.
-- Input:  shortage: its name
-- Output: true

local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')

redis.call('ZADD', keys.fleet('shortages'), clock.now, input.shortage)
return cjson.encode(true)
