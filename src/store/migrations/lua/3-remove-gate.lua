-- Removes what is left of the gate of formats 1 and 2, but for keys that run out by themselves.
-- Input:  as in store/migrations/progress
-- Output: the same

local clock = require('redis/clock')
local progress = require('store/migrations/progress')

local key = progress.key
local STRETCH, BAN_WINDOW_MS = 200, 600000
-- stylua: ignore
local FIXED = {
  'gate:fleet:places', 'gate:fleet:flushing', 'gate:fleet:pool-line', 'gate:fleet:pool-leases', 'gate:fleet:pool-flows',
  'gate:invalid:discord', 'tenants:backlog-details',
  'fleet:slots', 'fleet:notice-clock', 'fleet:incident-tidying', 'fleet:reconciling',
}

-- Empties a stretch of a sorted set whose members each name some keys. Says whether there were any.
local function removeListed(list, ...)
  local members = redis.call('ZRANGE', key(list), 0, STRETCH - 1)
  for _, member in ipairs(members) do
    for _, form in ipairs({ ... }) do
      redis.call('UNLINK', key(string.format(form, member)))
    end
    redis.call('ZREM', key(list), member)
  end
  return #members > 0
end

local function removeTurns()
  local places = redis.call('HRANDFIELD', key('gate:fleet:turns'), STRETCH, 'WITHVALUES')
  for index = 1, #places, 2 do
    redis.call('UNLINK', key('gate:turn:' .. places[index + 1]))
    redis.call('HDEL', key('gate:fleet:turns'), places[index])
  end
  return #places > 0
end

return progress.run(function()
  if
    removeListed('gate:fleet:watched', 'gate:line:%s', 'gate:backoff:%s')
    or removeListed('gate:fleet:shares', 'gate:fleet:%s-line', 'gate:fleet:%s-flows')
    or removeListed('gate:fleet:carried', '%s')
    or removeTurns()
  then
    return ''
  end
  if redis.call('EXISTS', key('gate:fleet:superseding')) == 1 then
    redis.call('RENAME', key('gate:fleet:superseding'), key('history:superseding'))
  end
  -- Each was scored by its time, and is now by when it no longer counts. Over ten minutes, a factor adds the same.
  local invalid = key('dispatch:holds:invalid:discord')
  redis.call('ZUNIONSTORE', invalid, 1, key('gate:invalid:discord'), 'WEIGHTS', 1 + BAN_WINDOW_MS / clock.now)
  redis.call('PEXPIRE', invalid, BAN_WINDOW_MS)
  for _, name in ipairs(FIXED) do
    redis.call('UNLINK', key(name))
  end
end)
