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

local function split(flat, count)
  local members, positions = {}, {}
  for index = 1, #flat / 2 do
    members[index], positions[index] = flat[2 * index - 1], string.format('%.0f', flat[2 * index])
  end
  return members, positions, positions[count]
end

-- Both give the members, their positions, and where to go on from if there may be more.
function listing.after(key, position, count)
  local from = '(' .. (position or 0)
  return split(redis.call('ZRANGEBYSCORE', key, from, '+inf', 'WITHSCORES', 'LIMIT', 0, count), count)
end

function listing.before(key, position, count)
  local from = position and '(' .. position or '+inf'
  return split(redis.call('ZREVRANGEBYSCORE', key, from, '-inf', 'WITHSCORES', 'LIMIT', 0, count), count)
end

-- Newest first, as { items, next_cursor }.
function listing.page(key, cursor, limit, viewOf)
  local members, positions, hasMore = listing.before(key, cursor, limit + 1)
  local items = {}
  for index = 1, math.min(#members, limit) do
    items[index] = viewOf(members[index])
  end
  return { items = items, next_cursor = hasMore and positions[limit] or cjson.null }
end

return listing
