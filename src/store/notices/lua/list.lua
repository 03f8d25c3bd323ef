-- Reads notices, oldest first unless asked otherwise.
-- Input:  limit, tenant?, isNewestFirst?, after?: the id of the last one that the caller has
-- Output: notices: a list of JSON texts; wholeFrom?: an id before which some have been dropped
local input = require('redis/request').input
local keys = require('redis/keys')

local feed, from, texts = keys.notices(input.tenant), input.after and '(' .. input.after, {}
local entries = input.isNewestFirst and redis.call('XREVRANGE', feed, from or '+', '-', 'COUNT', input.limit)
  or redis.call('XRANGE', feed, from or '-', '+', 'COUNT', input.limit)
for index, entry in ipairs(entries) do
  texts[index] = entry[2][2]
end
local wholeFrom = redis.call('HGET', keys.tenant('record', input.tenant or ''), 'noticesFrom')
return cjson.encode({ notices = texts, wholeFrom = wholeFrom or nil })
