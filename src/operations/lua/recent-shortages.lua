-- What workers have lately lacked.
-- Input:  keptMs
-- Output: a list of names

local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')

return cjson.encode(redis.call('ZRANGEBYSCORE', keys.fleet('shortages'), clock.now - input.keptMs, '+inf'))
