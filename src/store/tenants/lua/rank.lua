-- Ranks some of the tenants that have changed.
-- Input:  rechecks?: it also takes one at random, as what it holds may have run out since
-- Output: whether there may be more

local holdings = require('store/tenants/holdings')
local request = require('redis/request')
local weighing = require('store/tenants/weighing')

request.overfill()
holdings.touch(request.input.rechecks and redis.call('ZRANDMEMBER', holdings.BYTES))
return cjson.encode(weighing.catchUp())
