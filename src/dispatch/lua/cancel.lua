-- Fails a pending delivery, with no need of a worker.
-- Input:  delivery: as in dispatch/moves, reason; the sizes in dispatch/limits
-- Output: `done`, `finished`, `inFlight` or `inDigest`

local bullmq = require('redis/queues/bullmq')
local digests = require('dispatch/digests')
local input = require('redis/request').input
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local record = require('store/deliveries/record')
local settling = require('dispatch/settling')
local turns = require('dispatch/turns')

local delivery = input.delivery
local state = line.stateOf(delivery.channel, delivery.id)

if not record.isUnfinished(delivery.id) then
  return cjson.encode('finished')
elseif bullmq.isHeld(bullmq.deliveries, delivery.id) then
  return cjson.encode('inFlight')
elseif
  record.read(delivery.id, 'digest').digest
  or (state ~= 'backingOff' and digests.isOnItsWay(delivery.channel))
then
  -- It would arrive all the same, and stand in the history and its incident as never told.
  return cjson.encode('inDigest')
elseif state == 'away' then
  settling.abandon(delivery)
  settling.wakeReleased()
  bullmq.nudge(bullmq.deliveries)
end
bullmq.withdraw(bullmq.deliveries, delivery.id)
moves.fail(delivery, input.reason)
moves.announce()
if line.count(delivery.channel, 0, line.BACKING_OFF) == 0 then
  turns.restart(delivery.channel)
end
return cjson.encode('done')
