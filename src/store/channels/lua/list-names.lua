-- Gives the names in the next stretch of channels that may hold a text, newest first. Lua folds only ASCII, so the
-- caller decides.
-- Input:  name: the folded text; tenant?, status?, cursor?
-- Output: named: a list of { id, name, position }; reached?: the cursor to go on from

local input = require('redis/request').input
local keys = require('redis/keys')
local listing = require('redis/listing')
local lists = require('store/channels/lists')

local STRETCH = 500

local ids, positionAt, reached =
  listing.before(lists.key(input.status or 'all', input.tenant), input.cursor, STRETCH)
local named = {}
for index, id in ipairs(ids) do
  local name = redis.call('HGET', keys.channel(id), 'name') or ''
  if
    string.find(string.upper(name), input.name, 1, true)
    or string.find(name, '[^ -~]')
    or string.find(name, '  ', 1, true)
  then
    named[#named + 1] = { id = id, name = name, position = positionAt(index) }
  end
end
return cjson.encode({ named = named, reached = reached })
