-- Gives the next stretch of stored channels, oldest first.
-- Input:  after: a position, or '0' to start; withPaceKeyLength?: leaves out channels whose pace key has another
-- Output: channels: a list of { id, revision, sealed, learned? }; reached?: the position to go on from

local hash = require('redis/hash')
local input = require('redis/request').input
local keys = require('redis/keys')
local listing = require('redis/listing')

local STRETCH = 100

local listed, _, reached = listing.after(keys.channels('all'), input.after, STRETCH)
local found = {}
for _, id in ipairs(listed) do
  local key, length = keys.channel(id), input.withPaceKeyLength
  if not length or redis.call('HSTRLEN', key, 'paceKey') == length then
    local channel = hash.read(key, 'revision', 'sealed', 'learned')
    channel.id = id
    table.insert(found, channel)
  end
end
return cjson.encode({ channels = found, reached = reached })
