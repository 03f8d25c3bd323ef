-- Records that a worker is alive or has left, and says whether it is to take work. One that lacks a key does so only
-- if it has some of those in use, and no other worker lacks fewer: a key that is lost must not stop every channel.
-- Input:  id, name, keyIds, isLeaving
-- Output: isWorking, missingKeyIds, wallTime

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local input = require('redis/request').input
local keyCounts = require('store/channels/key-counts')
local workers = require('dispatch/workers')

local PRESUMED_DEAD_MS = 10000

local inUse, missing, hasSome = keyCounts.read(), {}, false
for _, keyId in ipairs(input.keyIds) do
  hasSome, inUse[keyId] = hasSome or inUse[keyId] ~= nil, nil
end
for keyId in pairs(inUse) do
  table.insert(missing, keyId)
end

local isWorking, alive, dead = #missing == 0 or hasSome, workers.list()
for _, other in ipairs(alive) do
  isWorking = isWorking and (other.id == input.id or not other.isWorking or #other.missingKeyIds >= #missing)
end
for _, other in ipairs(dead) do
  redis.call('HDEL', workers.KEY, other.id)
end

local worker = { id = input.id, name = input.name, missingKeyIds = missing, isWorking = isWorking }
worker.aliveUntil = clock.now + PRESUMED_DEAD_MS
if input.isLeaving then
  redis.call('HDEL', workers.KEY, input.id)
else
  redis.call('HSET', workers.KEY, input.id, cjson.encode(worker))
end
-- Each time, so that they come back after Redis has lost its data. Only the dispatcher may take a delivery.
bullmq.configure(bullmq.inbox, 1)
bullmq.configure(bullmq.deliveries, 0)
worker.wallTime = clock.toWall(clock.now)
return cjson.encode(worker)
