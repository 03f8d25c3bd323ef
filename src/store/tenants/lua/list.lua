-- Shows a page of tenants: the newest first, or those with the most pending.
-- Input:  limit, isByBacklog, cursor?
-- Output: items, next_cursor

local input = require('redis/request').input
local keys = require('redis/keys')
local listing = require('redis/listing')
local tenants = require('store/tenants/tenant')
local viewOf = require('store/tenants/view')

if not input.isByBacklog then
  return cjson.encode(listing.page(keys.tenants('all'), input.cursor, input.limit, viewOf))
end

-- One more than is needed, for what has no tenant.
local offset, items = tonumber(input.cursor) or 0, {}
local listed = redis.call('ZREVRANGE', keys.tenants('backlog'), offset, offset + input.limit + 1)
for index, tenant in ipairs(listed) do
  if tenants.exists(tenant) then
    if #items == input.limit then
      return cjson.encode({ items = items, next_cursor = string.format('%d', offset + index - 1) })
    end
    table.insert(items, viewOf(tenant))
  end
end
local hasMore = #listed == input.limit + 2
return cjson.encode({
  items = items,
  next_cursor = hasMore and string.format('%d', offset + #listed) or cjson.null,
})
