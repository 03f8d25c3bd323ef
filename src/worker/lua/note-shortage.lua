-- Records that a worker lacks something, for `doctor` to see.
-- Input:  shortage: its name; pauseMs: for how long nothing will meet it again
-- Output: true

local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')

redis.call('ZADD', keys.fleet('shortages'), 'GT', clock.now + input.pauseMs, input.shortage)
return cjson.encode(true)
