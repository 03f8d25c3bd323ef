-- Reads notices, newest first.
-- Input:  limit, tenant?, before?: the id of the last one that the caller has
-- Output: a list of JSON texts

local input = require('redis/request').input
local keys = require('redis/keys')

local from, texts = input.before and '(' .. input.before or '+', {}
local entries = redis.call('XREVRANGE', keys.notices(input.tenant), from, '-', 'COUNT', input.limit)
for index, entry in ipairs(entries) do
  texts[index] = entry[2][2]
end
return cjson.encode(texts)
