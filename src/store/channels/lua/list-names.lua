-- Gives the names in the next stretch of channels, newest first. The caller searches, as Lua folds only ASCII.
-- Input:  tenant?, status?, cursor?
-- Output: named: a list of { id, name, position }; reached?: the cursor to go on from

local input = require('redis/request').input
local keys = require('redis/keys')
local listing = require('redis/listing')
local lists = require('store/channels/lists')

local STRETCH = 500

local ids, positions, reached =
  listing.before(lists.key(input.status or 'all', input.tenant), input.cursor, STRETCH)
local named = {}
for index, id in ipairs(ids) do
  local name = redis.call('HGET', keys.channel(id), 'name')
  named[#named + 1] = name and { id = id, name = name, position = positions[index] } or nil
end
return cjson.encode({ named = named, reached = reached })
