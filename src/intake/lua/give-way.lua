-- One step of making room. A holder may keep a multiple of the room that is left, so the largest meet each limit first,
-- and some room always stays for the others. Once nobody has more to give, it sets the shares that intake goes by.
-- Input:  maxBytes, isShort, isFull: producers are being refused, roomBytes, isFirst: of these steps
-- Output: whether there is more to do

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local hash = require('redis/hash')
local holdings = require('store/tenants/holdings')
local keys = require('redis/keys')
local request = require('redis/request')
local shedding = require('intake/shedding')
local weighing = require('store/tenants/weighing')

local input = request.input

-- Past these multiples a holder loses its history, then keeps less waiting, and then adds nothing.
local HISTORY, WAITING, ALL = 4, 8, 16
-- Shares of maxmemory: what the holders together may always keep of each kind, and what any one may always hold.
local KEPT_BY_ALL, HELD_BY_ONE = 0.02, 0.01
-- Of maxmemory. History never takes this last room, or many small holders would shrink the other shares to nothing.
local RESERVED = 0.005

request.overfill()
if not input.isShort then
  redis.call('HDEL', request.STATE, 'waitingShare', 'allShare')
  return cjson.encode(false)
end
holdings.touch(input.isFirst and '')
holdings.touch(input.isFirst and input.isFull and redis.call('ZREVRANGE', holdings.BYTES, 0, 0)[1])
if weighing.catchUp() then
  return cjson.encode(true)
end

-- Unread messages take room only for a while, so they count for less before anything is lost.
local nextJobId = bullmq.waiting(bullmq.inbox, 1)[1]
local unread = weighing.key(keys.messages())
  + (
    nextJobId and bullmq.countWaiting(bullmq.inbox) * weighing.key(bullmq.jobKey(bullmq.inbox, nextJobId))
    or 0
  )
local keptByAll, heldByOne = input.maxBytes * KEPT_BY_ALL, input.maxBytes * HELD_BY_ONE
local keptBytes = keptByAll / (redis.call('ZCARD', holdings.BYTES) + 1)
local historyShare = math.ceil(HISTORY * (input.roomBytes - input.maxBytes * RESERVED))
-- In a full Redis, what waits could keep the unread from ever being read.
local waitingShare = math.max(WAITING * input.roomBytes, keptBytes) + (input.isFull and 0 or unread / 4)

local function giveWay(holder)
  local bytes = weighing.rank(holder)
  if bytes <= historyShare or shedding.history(holder, bytes / 8, keptBytes, keptByAll) then
    return
  end
  local leeway = math.max(waitingShare, heldByOne) - bytes
  if leeway >= 0 then
    -- It comes up again when the room has shrunk enough for the next step.
    redis.call('ZADD', holdings.SPARE, historyShare - leeway * HISTORY / WAITING, holder)
  elseif not shedding.waiting(holder) then
    redis.call('ZREM', holdings.SPARE, holder)
  end
end

local largest = redis.call('ZREVRANGEBYSCORE', holdings.SPARE, '+inf', '(' .. historyShare, 'LIMIT', 0, 1)[1]
if not largest then
  local allShare = math.max(ALL * input.roomBytes, heldByOne) + unread / 4
  hash.write(request.STATE, { waitingShare = waitingShare, allShare = allShare })
elseif batch.tryInTurn(giveWay, largest).fault then
  redis.call('ZREM', holdings.SPARE, largest)
end
return cjson.encode(largest ~= nil)
