-- Reads notices, oldest first.
-- Input:  limit, tenant?, after?: the id of the last one that the caller has
-- Output: notices: a list of JSON texts; isMissing: whether some after that id may have been dropped

local input = require('redis/request').input
local keys = require('redis/keys')
local notices = require('store/notices/notices')

local feed, texts = keys.notices(input.tenant), {}
for index, entry in
  ipairs(redis.call('XRANGE', feed, '(' .. (input.after or '0-0'), '+', 'COUNT', input.limit))
do
  texts[index] = entry[2][2]
end
local isMissing = input.after ~= nil
  and redis.call('XLEN', feed) >= notices.MOST_KEPT
  and #redis.call('XRANGE', feed, '-', input.after, 'COUNT', 1) == 0
return cjson.encode({ notices = texts, isMissing = isMissing })
