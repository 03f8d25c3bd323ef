-- Removes a channel from Redis, from the lists and from the counts.

local hash = require('redis/hash')
local keyCounts = require('store/channels/key-counts')
local keys = require('redis/keys')
local lists = require('store/channels/lists')

-- Says whether it was stored.
return function(id)
  local stored = hash.read(keys.channel(id), 'sealed', 'status', 'name')
  redis.call('DEL', keys.channel(id), keys.former(id))
  if stored.sealed then
    keyCounts.change(stored.sealed, -1)
    if stored.name then
      lists.name(id)
    end
    lists.leave('all', id)
    lists.leave(stored.status, id)
  end
  return stored.sealed ~= nil
end
