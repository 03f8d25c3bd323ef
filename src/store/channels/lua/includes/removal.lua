-- Removes a channel from Redis, from the lists and from the counts.

local keyCounts = require('store/channels/key-counts')
local keys = require('redis/keys')
local lists = require('store/channels/lists')

-- Says whether it was stored. Its record may be damaged.
return function(id)
  local sealed = redis.pcall('HGET', keys.channel(id), 'sealed')
  redis.call('DEL', keys.channel(id), keys.former(id))
  if type(sealed) == 'string' then
    keyCounts.change(sealed, -1)
  end
  return lists.leaveAll(id)
end
