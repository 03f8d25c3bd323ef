-- Sorted sets that list things by age. No two have the same position, as it is a page's cursor.

local clock = require('redis/clock')

local listing = {}

-- Gives its position.
function listing.append(key, member)
  local newest = tonumber(redis.call('ZRANGE', key, -1, -1, 'WITHSCORES')[2]) or 0
  local position = math.max(clock.microseconds, newest + 1)
  redis.call('ZADD', key, position, member)
  return position
end

-- Writing a position costs more than finding its member, so each is looked up only if it is wanted.
local function stretch(command, key, from, to, count)
  local members = redis.call(command, key, from, to, 'LIMIT', 0, count)
  local function positionAt(index)
    return members[index] and string.format('%.0f', redis.call('ZSCORE', key, members[index]))
  end
  return members, positionAt, positionAt(count)
end

-- Both give the members, a function for the position of one, and where to go on from if there may be more.
function listing.after(key, position, count)
  return stretch('ZRANGEBYSCORE', key, '(' .. (position or 0), '+inf', count)
end

function listing.before(key, position, count)
  return stretch('ZREVRANGEBYSCORE', key, position and '(' .. position or '+inf', '-inf', count)
end

-- Newest first, as { items, next_cursor }.
function listing.page(key, cursor, limit, viewOf)
  local members, positionAt, hasMore = listing.before(key, cursor, limit + 1)
  local items = {}
  for index = 1, math.min(#members, limit) do
    items[index] = viewOf(members[index])
  end
  return { items = items, next_cursor = hasMore and positionAt(limit) or cjson.null }
end

return listing
