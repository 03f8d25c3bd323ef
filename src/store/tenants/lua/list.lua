-- Shows a page of tenants: the newest first, or those with the most pending.
-- Input:  limit, isByBacklog, cursor?
-- Output: items, next_cursor

local input = require('redis/request').input
local keys = require('redis/keys')
local listing = require('redis/listing')
local viewOf = require('store/tenants/view')

if not input.isByBacklog then
  return cjson.encode(listing.page(keys.tenants('all'), input.cursor, input.limit, viewOf))
end

local offset, items = tonumber(input.cursor) or 0, {}
local listed = redis.call('ZREVRANGE', keys.tenants('backlog'), offset, offset + input.limit)
for index = 1, math.min(#listed, input.limit) do
  items[index] = viewOf(listed[index])
end
local nextCursor = #listed > input.limit and string.format('%d', offset + input.limit)
return cjson.encode({ items = items, next_cursor = nextCursor or cjson.null })
