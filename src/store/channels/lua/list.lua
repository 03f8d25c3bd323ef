-- Shows a page of channels, newest first. With a name, the page ends early where its stretch of the list does.
-- Input:  limit, tenant?, status?, cursor?, name?: folded text that their names must hold
-- Output: items, next_cursor

local input = require('redis/request').input
local listing = require('redis/listing')
local lists = require('store/channels/lists')
local viewOf = require('store/channels/view')

local STRETCH = 2000

local list = lists.key(input.status or 'all', input.tenant)
if not input.name then
  return cjson.encode(listing.page(list, input.cursor, input.limit, viewOf))
end

local members, positionAt, reached = listing.before(lists.key('named', input.tenant), input.cursor, STRETCH)
local items = {}
for index, member in ipairs(members) do
  local start = string.find(member, input.name, 1, true)
  local lineBreak = start and string.find(member, '\n', start, true)
  local id = lineBreak and string.sub(member, lineBreak + 1)
  if id and redis.call('ZSCORE', list, id) then
    if #items == input.limit then
      reached = positionAt(index - 1)
      break
    end
    items[#items + 1] = viewOf(id)
  end
end
return cjson.encode({ items = items, next_cursor = reached or cjson.null })
