-- Removes some of the finished deliveries that are past their age or count, and makes the marks that `superseded` owes.
-- Input:  keepDeliveredHours, keepDeliveredCount, keepFailedHours
-- Output: whether there may be more

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local input = require('redis/request').input
local piles = require('store/deliveries/piles')
local pruning = require('store/deliveries/pruning')
local superseded = require('store/deliveries/superseded')

local QUEUE, MOST_RECOUNTED = bullmq.deliveries, 500
-- Time for whoever waits on a test send to read its result, however little history is kept.
local LEAST_KEPT_MS = 1000

local now = clock.toWall(clock.now)

local function removeOldest(state, keptMs, count)
  local found =
    bullmq.oldestFinished(QUEUE, pruning.ENDINGS[state], now - math.max(keptMs, LEAST_KEPT_MS), count)
  for _, id in ipairs(found) do
    if not pruning.isSpent() then
      pruning.remove(state, id)
    end
  end
  return #found > 0
end

-- Takes one from the longest pile, or the oldest of all if none is longer than another.
local function makeWay()
  local name, score = unpack(redis.call('ZREVRANGE', piles.DELIVERED, '0', '0', 'WITHSCORES'))
  if (tonumber(score) or 0) <= 1 then
    return removeOldest('delivered', 0, 1)
  end
  local pile = piles.named(name)
  local id, endedAt = piles.oldest(pile)
  if endedAt <= now - LEAST_KEPT_MS then
    pruning.take(pile, id)
    return true
  end
end

-- Says whether there may be more.
local function keepCount()
  local excess = bullmq.countFinished(QUEUE, 'completed') - input.keepDeliveredCount
  if excess <= 0 then
    return false
  end
  local grown = redis.call('ZRANGEBYSCORE', piles.DELIVERED, 'inf', 'inf', 'LIMIT', 0, MOST_RECOUNTED)
  for _, name in ipairs(grown) do
    piles.recount(piles.named(name))
  end
  while #grown < MOST_RECOUNTED and excess > 0 and not pruning.isSpent() and makeWay() do
    excess = bullmq.countFinished(QUEUE, 'completed') - input.keepDeliveredCount
  end
  return #grown == MOST_RECOUNTED
end

removeOldest('delivered', input.keepDeliveredHours * 3600000, pruning.MOST_JOBS)
removeOldest('failed', input.keepFailedHours * 3600000, pruning.MOST_JOBS)
local hasMore = keepCount()
return cjson.encode(superseded.catchUp() or hasMore or pruning.isSpent())
