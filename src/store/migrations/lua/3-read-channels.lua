-- Gives the stretch of channels that `3-channels` takes next.
-- Input:  cursor
-- Output: a list of { id, revision, sealed, learned?, paceKey }

local hash = require('redis/hash')
local input = require('redis/request').input
local listing = require('redis/listing')
local progress = require('store/migrations/progress')

local STRETCH = 100

local found = {}
for index, id in
  ipairs((listing.after(progress.key('channels:all'), tonumber(input.cursor) and input.cursor, STRETCH)))
do
  local isRead, channel =
    pcall(hash.read, progress.key('channel:' .. id), 'revision', 'sealed', 'learned', 'paceKey')
  channel = isRead and channel or {}
  found[index] = {
    id = id,
    revision = channel.revision or '',
    sealed = channel.sealed or '',
    learned = channel.learned,
    paceKey = channel.paceKey or '',
  }
end
return cjson.encode(found)
