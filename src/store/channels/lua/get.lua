-- Shows one channel.
-- Input:  id
-- Output: the channel, or null

local input = require('redis/request').input
local viewOf = require('store/channels/view')

return cjson.encode(viewOf(input.id))
