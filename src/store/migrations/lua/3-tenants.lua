-- The next step counts each tenant's pending deliveries afresh. What has no tenant is no longer counted.
-- Each tenant is left to be weighed, and a feed that was full is marked as whole only from its first notice.
-- Input:  as in store/migrations/progress
-- Output: the same

local listing = require('redis/listing')
local progress = require('store/migrations/progress')

local BACKLOG, STRETCH = progress.key('tenants:backlog'), 1000

local function markFeed(feed, tenant)
  if redis.call('XLEN', feed) >= 10000 then
    local first = redis.call('XRANGE', feed, '-', '+', 'COUNT', 1)[1]
    redis.call('HSET', progress.key('tenant:record:' .. tenant), 'noticesFrom', first[1])
  end
end

return progress.run(function(cursor)
  local tenants, _, reached = listing.after(progress.key('tenants:all'), tonumber(cursor) and cursor, STRETCH)
  for _, tenant in ipairs(tenants) do
    redis.call('ZADD', BACKLOG, '0', tenant)
    redis.call('SADD', progress.key('tenants:changed'), tenant)
    pcall(markFeed, progress.key('tenant:notices:' .. tenant), tenant)
  end
  pcall(markFeed, progress.key('notices'), '')
  redis.call('ZREM', BACKLOG, '')
  return reached
end)
