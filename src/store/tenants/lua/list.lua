-- Shows a page of tenants: the newest first, or those with the most pending or the most bytes.
-- Input:  limit, sort?: `backlog` or `bytes`, cursor?
-- Output: items, next_cursor

local input = require('redis/request').input
local keys = require('redis/keys')
local listing = require('redis/listing')
local tenants = require('store/tenants/tenant')
local viewOf = require('store/tenants/view')

if not input.sort then
  return cjson.encode(listing.page(keys.tenants('all'), input.cursor, input.limit, viewOf))
end

local offset, items = tonumber(input.cursor) or 0, {}
local listed = redis.call('ZREVRANGE', keys.tenants(input.sort), offset, offset + input.limit)
for index = 1, math.min(#listed, input.limit) do
  items[#items + 1] = tenants.exists(listed[index]) and viewOf(listed[index]) or nil
end
local nextCursor = #listed > input.limit and string.format('%d', offset + input.limit)
return cjson.encode({ items = items, next_cursor = nextCursor or cjson.null })
