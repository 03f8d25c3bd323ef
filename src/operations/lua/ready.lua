-- Shows that Redis runs our scripts and lets them write. It changes nothing, and works on a full Redis too.
-- Input:  nothing
-- Output: the time

local clock = require('redis/clock')
local keys = require('redis/keys')

redis.call('DEL', keys.fleet('never-set'))
return cjson.encode(clock.now)
