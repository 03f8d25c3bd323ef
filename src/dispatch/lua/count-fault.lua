-- Counts an error that a delivery will meet again, and fails the delivery once it has met enough.
-- Input:  limits, mostFaults, reason, token: the worker's lock on the job,
--         delivery: as in dispatch/moves
-- Output: whether the delivery has now failed

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local input = require('redis/request').input
local moves = require('dispatch/moves')
local record = require('store/deliveries/record')
local waking = require('dispatch/waking')

local delivery, key = input.delivery, record.key(input.delivery.id)
if
  not bullmq.holdsLock(bullmq.deliveries, delivery.id, input.token)
  or redis.call('HINCRBY', key, 'faults', 1) < input.mostFaults
then
  return cjson.encode(false)
end
-- The fault may well be in these steps.
batch.tryInTurn(moves.endAttempt, delivery, { paceMs = 0 }, record.read(delivery.id, 'shares').shares)
if record.isUnfinished(delivery.id) then
  batch.tryInTurn(moves.fail, delivery, input.reason)
end
waking.note(delivery.channel)
waking.wakeNoted(input.limits)
return cjson.encode(true)
