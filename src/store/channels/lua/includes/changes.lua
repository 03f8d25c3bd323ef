-- Tells the dispatcher that what waits should be looked at again.

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local keys = require('redis/keys')

local changes = { CHANNELS = keys.channels('changed'), TIMERS = keys.dispatch('timers') }

-- It also ends the backoff of the channel's deliveries.
function changes.noteChannel(id)
  if redis.call('EXISTS', keys.line(id)) == 1 then
    redis.call('SADD', changes.CHANNELS, id)
    bullmq.nudge(bullmq.deliveries)
  end
end

function changes.noteLimit(name)
  redis.call('ZADD', changes.TIMERS, 'XX', 'LT', clock.text(clock.now), name)
  bullmq.nudge(bullmq.deliveries)
end

return changes
