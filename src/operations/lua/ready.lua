-- Shows that Redis runs our scripts and lets them write. It works on a full Redis too.
-- Input:  nothing
-- Output: the time

local clock = require('redis/clock')
local request = require('redis/request')

request.overfill()
return cjson.encode(clock.now)
