-- Looks at the lines that have not been swept lately, which mends what a killed worker left: a wake-up that never
-- came, a lease that ran out.
-- Input:  limits
-- Output: whether there may be more

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local input = require('redis/request').input
local line = require('dispatch/line')
local record = require('store/deliveries/record')
local shareLine = require('dispatch/share-line')
local waking = require('dispatch/waking')

local MOST_CHANNELS = 50
local MOST_SHARES = 20

local dropsLeft = 200

-- A job that was removed by hand, or failed as unreadable, would hold the front of the line for ever.
local function dropDeadFront(channelId)
  while dropsLeft > 0 do
    local id = line.front(channelId)
    if not id or record.isUnfinished(id) then
      return
    end
    line.leave(channelId, id)
    dropsLeft = dropsLeft - 1
  end
end

local function takeDue(watched, most)
  local due = redis.call('ZRANGEBYSCORE', watched, '-inf', clock.now, 'LIMIT', 0, most)
  for _, member in ipairs(due) do
    redis.call('ZADD', watched, 'XX', clock.now + line.SWEEP_AFTER_MS, member)
  end
  return due
end

-- A share's size may have grown too. A worker of the first release may have left a channel in its line.
local function sweepShare(share)
  for _, channelId in ipairs(shareLine.admitted(share, input.limits, MOST_CHANNELS)) do
    shareLine.dropStray(channelId, share)
    line.watch(channelId)
    waking.note(channelId)
  end
end

local dueShares = takeDue(shareLine.WATCHED, MOST_SHARES)
batch.each(dueShares, sweepShare)
local due = takeDue(line.WATCHED, MOST_CHANNELS)
for _, channelId in ipairs(due) do
  batch.try(dropDeadFront, channelId)
  waking.note(channelId)
end
-- A worker that woke a delivery may have stopped before it fetched that.
if #due > 0 and bullmq.ready(bullmq.deliveries) > 0 then
  bullmq.nudge(bullmq.deliveries)
end
waking.wakeNoted(input.limits)
return cjson.encode(#due == MOST_CHANNELS or #dueShares == MOST_SHARES)
