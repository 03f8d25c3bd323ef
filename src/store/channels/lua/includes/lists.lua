-- The lists of channels: `all`, and one for each status. The fleet has these, and so has each tenant.
-- A channel has the same position in each. In `named`, its folded name and a line break come before its id.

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

-- For a channel that is in `all`. Without a name, it leaves `named`.
function lists.name(id, foldedName)
  local position, tenant = redis.call('ZSCORE', lists.key('all'), id), names.tenantOf(id)
  for _, key in ipairs({ lists.key('named'), tenant and lists.key('named', tenant) }) do
    redis.call('ZREMRANGEBYSCORE', key, position, position)
    if foldedName then
      redis.call('ZADD', key, position, foldedName .. '\n' .. id)
    end
  end
end

-- Says whether it was listed.
function lists.leaveAll(id)
  local isListed = redis.call('ZSCORE', lists.key('all'), id) ~= false
  if isListed then
    lists.name(id)
  end
  for _, list in ipairs({ 'all', 'active', 'failing', 'gone', 'disabled' }) do
    lists.leave(list, id)
  end
  return isListed
end

return lists
