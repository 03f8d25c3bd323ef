-- Gives one stored channel, for its caller to open.
-- Input:  id
-- Output: { id, revision, sealed, learned?, name? }, or null

local channels = require('store/channels/channel')
local input = require('redis/request').input

local channel = channels.readFields(input.id, 'revision', 'learned', 'name')
return cjson.encode(channel.sealed and channel or cjson.null)
