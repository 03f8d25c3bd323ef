-- Ends the backoff of a pending delivery, and the gap before its failing channel's next attempt. The attempt keeps
-- the delivery's due time, and so costs it none of its attempts.
-- Input:  id
-- Output: `done` or `finished`

local bullmq = require('redis/queues/bullmq')
local channels = require('store/channels/channel')
local clock = require('redis/clock')
local health = require('store/channels/health')
local input = require('redis/request').input
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local record = require('store/deliveries/record')
local turns = require('dispatch/turns')

local delivery = record.salvage(input.id, bullmq.data(bullmq.deliveries, input.id))
local id, channelId = delivery.id, delivery.channel
if not record.isUnfinished(id) then
  return cjson.encode('finished')
end

local state = line.stateOf(channelId, id)
-- A test send is first already, and waits for no gap.
local wasSpaced = (state == 'ready' or state == 'backingOff')
  and not delivery.isTest
  and health.shortenGap(channels.read(channelId), clock.now)
if state == 'backingOff' or wasSpaced then
  bullmq.withdraw(bullmq.deliveries, id)
  -- The one attempt that a failing channel makes at a time must be this one.
  if moves.requeue(delivery, clock.now) and not delivery.isTest then
    moves.rank(channelId, id, line.FIRST)
  end
  turns.restart(channelId)
  moves.announce()
end
return cjson.encode('done')
