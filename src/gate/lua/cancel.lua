-- Fails a pending delivery, with no need of a worker.
-- Input:  limits, delivery: as in gate/moves, reason
-- Output: `done`, `finished` or `inFlight`

local bullmq = require('queues/bullmq')
local channels = require('channels/channel')
local covered = require('gate/covered')
local input = require('runtime/request').input
local moves = require('gate/moves')
local record = require('deliveries/record')
local waits = require('gate/waits')
local waking = require('gate/waking')

local delivery = input.delivery
if not record.isUnfinished(delivery.id) then
  return cjson.encode('finished')
elseif waits.isInFlight(delivery.id) then
  return cjson.encode('inFlight')
end

-- Its worker died in an attempt.
if record.isInFlight(delivery.id) then
  local held = record.read(delivery.id, 'shares').shares
  waking.noteShares(moves.endAttempt(delivery, channels.read(delivery.channel), held), input.limits)
end
moves.fail(delivery, cjson.encode(input.reason))
if not bullmq.failIdle(bullmq.deliveries, delivery.id, input.reason.message) then
  covered.noteHeld(delivery.id)
end
waking.note(delivery.channel)
waking.wakeNoted(input.limits)
return cjson.encode('done')
