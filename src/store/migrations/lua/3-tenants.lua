-- The next step counts each tenant's pending deliveries afresh. What has no tenant is no longer counted.
-- Input:  as in store/migrations/progress
-- Output: the same

local listing = require('redis/listing')
local progress = require('store/migrations/progress')

local BACKLOG, STRETCH = progress.key('tenants:backlog'), 1000

return progress.run(function(cursor)
  local tenants, _, reached = listing.after(progress.key('tenants:all'), tonumber(cursor) and cursor, STRETCH)
  for _, tenant in ipairs(tenants) do
    redis.call('ZADD', BACKLOG, '0', tenant)
  end
  redis.call('ZREM', BACKLOG, '')
  return reached
end)
