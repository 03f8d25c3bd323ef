-- Reads notices, oldest first.
-- Input:  limit, tenant?, after?: the id of the last one that the caller has
-- Output: notices: a list of JSON texts; wholeFrom?: an id before which some have been dropped

local input = require('redis/request').input
local keys = require('redis/keys')

local feed, texts = keys.notices(input.tenant), {}
for index, entry in
  ipairs(redis.call('XRANGE', feed, '(' .. (input.after or '0-0'), '+', 'COUNT', input.limit))
do
  texts[index] = entry[2][2]
end
local wholeFrom = redis.call('HGET', keys.tenant('record', input.tenant or ''), 'noticesFrom')
return cjson.encode({ notices = texts, wholeFrom = wholeFrom or nil })
