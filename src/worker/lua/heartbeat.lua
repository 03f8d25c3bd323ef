-- Records that a worker is alive or has left, and counts the fleet's slots.
-- Input:  worker: a name that ends in its number of slots; isLeaving
-- Output: true

local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')

local PRESUMED_DEAD_MS = 10000

local workers, slots = keys.fleet('workers'), 0
redis.call('ZREMRANGEBYSCORE', workers, '-inf', clock.now)
if input.isLeaving then
  redis.call('ZREM', workers, input.worker)
else
  redis.call('ZADD', workers, clock.now + PRESUMED_DEAD_MS, input.worker)
end
for _, worker in ipairs(redis.call('ZRANGE', workers, 0, -1)) do
  slots = slots + string.match(worker, '%d+$')
end
redis.call('SET', keys.fleet('slots'), slots)
return cjson.encode(true)
