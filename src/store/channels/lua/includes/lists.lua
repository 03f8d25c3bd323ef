-- The lists of channels: `all`, and one for each status. The fleet has these, and so has each tenant.

local keys = require('redis/keys')
local listing = require('redis/listing')
local names = require('redis/names')

local lists = {}

function lists.key(list, tenant)
  return tenant and keys.tenant('channels-' .. list, tenant) or keys.channels(list)
end

function lists.join(list, id)
  local all, tenant = lists.key('all'), names.tenantOf(id)
  local position = redis.call('ZSCORE', all, id) or listing.append(all, id)
  redis.call('ZADD', lists.key(list), position, id)
  if tenant then
    redis.call('ZADD', lists.key(list, tenant), position, id)
  end
end

function lists.leave(list, id)
  redis.call('ZREM', lists.key(list), id)
  local tenant = names.tenantOf(id)
  if tenant then
    redis.call('ZREM', lists.key(list, tenant), id)
  end
end

return lists
