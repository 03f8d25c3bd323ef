-- Until its attempt ends, only its worker knows what a digest covers. Its leader is marked for that attempt.

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local line = require('dispatch/line')
local record = require('store/deliveries/record')

local digests = {}

function digests.markLeader(channelId, id)
  local state, rank = line.stateOf(channelId, id)
  if state == 'away' then
    redis.call('HSET', record.key(id), 'gathersAt', clock.text(rank))
  end
end

-- A channel that has digests makes one attempt at a time.
function digests.isOnItsWay(channelId)
  local id = line.between(channelId, line.AWAY + clock.now, 2 * line.AWAY, 1)[1]
  return id ~= nil
    and bullmq.isHeld(bullmq.deliveries, id)
    and tonumber(record.read(id, 'gathersAt').gathersAt) == select(2, line.stateOf(channelId, id))
end

return digests
