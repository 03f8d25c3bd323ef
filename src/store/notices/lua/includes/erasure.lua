-- Takes a tenant's notices out of the fleet's feed. Redis only marks a stream's entry as deleted and keeps its
-- bytes, so the feed is then copied, and the copy takes its place.

local keys = require('redis/keys')
local notices = require('store/notices/notices')

local noticeErasure = {}

local STRETCH = 250
local FEED, COPY = keys.notices(), keys.fleet('notices-copy')

local function entriesAfter(id)
  local entries = redis.call('XRANGE', FEED, '(' .. (id or '0-0'), '+', 'COUNT', STRETCH)
  return entries, entries[STRETCH] and entries[STRETCH][1]
end

-- Gives where to go on, if there may be more.
function noticeErasure.delete(tenant, after)
  local entries, reached = entriesAfter(after)
  local mark = notices.markOf(tenant)
  for _, entry in ipairs(entries) do
    if string.find(entry[2][2], mark, 1, true) then
      redis.call('XDEL', FEED, entry[1])
      -- Another erasure's copy may have it.
      redis.call('UNLINK', COPY)
    end
  end
  redis.call('UNLINK', keys.notices(tenant))
  return reached
end

-- Says whether there is more to do. A feed with a consumer group is left as it is, since the group would be lost.
function noticeErasure.compact()
  if redis.call('EXISTS', FEED) == 0 or #redis.call('XINFO', 'GROUPS', FEED) > 0 then
    redis.call('UNLINK', COPY)
    return false
  end
  local last = redis.call('XREVRANGE', COPY, '+', '-', 'COUNT', 1)[1]
  local entries, reached = entriesAfter(last and last[1])
  for _, entry in ipairs(entries) do
    redis.call('XADD', COPY, entry[1], unpack(entry[2]))
  end
  if reached then
    return true
  elseif last or #entries > 0 then
    redis.call('RENAME', COPY, FEED)
  else
    redis.call('UNLINK', FEED)
  end
  return false
end

return noticeErasure
