-- Gives one stored channel, for its caller to open.
-- Input:  id
-- Output: { id, revision, sealed, learned?, name? }, or null

local hash = require('redis/hash')
local input = require('redis/request').input
local keys = require('redis/keys')

local channel = hash.read(keys.channel(input.id), 'revision', 'sealed', 'learned', 'name')
channel.id = input.id
return cjson.encode(channel.sealed and channel or cjson.null)
