-- Names the deliveries that are ready in a channel's line, for a digest. A long line has its newest alerts named first.
-- Input:  channel, leader: the id of the delivery that is to send the digest, most
-- Output: a list of ids, in which one may be twice

local digests = require('dispatch/digests')
local input = require('redis/request').input
local keys = require('redis/keys')
local line = require('dispatch/line')

local NEWEST = 20

digests.markLeader(input.channel, input.leader)

local front, ids = line.between(input.channel, line.FIRST, line.BACKING_OFF, input.most), {}
if 2 * #front > input.most then
  ids =
    redis.call('ZREVRANGEBYSCORE', keys.line(input.channel), line.EVERY_RUN, line.FIRST, 'LIMIT', 0, NEWEST)
end
for _, id in ipairs(front) do
  table.insert(ids, id)
end
return cjson.encode(ids)
