-- For deliveries that have just gone to sleep: their turn may have come while they could not yet be woken.
-- Input:  limits, calls: a list of channels' names
-- Output: for each call, an empty result

local batch = require('redis/batch')
local input = require('redis/request').input
local waking = require('dispatch/waking')

local results = batch.each(input.calls, waking.note)
waking.wakeNoted(input.limits)
return cjson.encode(results)
