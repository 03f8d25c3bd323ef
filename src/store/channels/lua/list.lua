-- Shows a page of channels, newest first.
-- Input:  limit, tenant?, status?, cursor?
-- Output: items, next_cursor

local input = require('redis/request').input
local listing = require('redis/listing')
local lists = require('store/channels/lists')
local viewOf = require('store/channels/view')

local list = lists.key(input.status or 'all', input.tenant)
return cjson.encode(listing.page(list, input.cursor, input.limit, viewOf))
