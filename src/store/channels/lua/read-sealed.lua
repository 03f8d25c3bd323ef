-- Gives the next stretch of stored channels, oldest first.
-- Input:  after: a position, or '0' to start
-- Output: channels: a list of { id, revision, sealed, learned?, former }; reached?: the position to go on from

local channels = require('store/channels/channel')
local input = require('redis/request').input
local keys = require('redis/keys')
local listing = require('redis/listing')

local STRETCH = 100

local listed, _, reached = listing.after(keys.channels('all'), input.after, STRETCH)
local found = {}
for index, id in ipairs(listed) do
  found[index] = channels.readFields(id, 'revision', 'learned')
  found[index].former = redis.call('ZRANGE', keys.former(id), 0, -1)
end
return cjson.encode({ channels = found, reached = reached })
