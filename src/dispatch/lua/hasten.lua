-- Ends the backoff of a pending delivery, and the gap before its failing channel's next attempt. The attempt keeps
-- the delivery's due time, and so costs it none of its attempts.
-- Input:  limits, delivery: as in dispatch/moves
-- Output: `done` or `finished`

local health = require('store/channels/health')
local input = require('redis/request').input
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local record = require('store/deliveries/record')
local waits = require('dispatch/waits')
local waking = require('dispatch/waking')

local delivery = input.delivery
local id, channelId = delivery.id, delivery.channel
if not record.isUnfinished(id) then
  return cjson.encode('finished')
end

local rank, isBackingOff = line.rankOf(channelId, id), line.isBackingOff(channelId, id)
-- A test send is first already, and waits for no gap.
local wasSpaced = (rank and rank ~= line.TEST_RANK or isBackingOff) and health.endGap(channelId)
if isBackingOff or wasSpaced then
  -- The one attempt that a failing channel makes at a time must be this one.
  line.leave(channelId, id)
  moves.joinLine(delivery, line.firstRank(delivery.isOrdered))
elseif not rank and waits.reasonOf(id, channelId) == 'backoff' then
  record.wake(id)
end
waking.note(channelId)
waking.wakeNoted(input.limits)
return cjson.encode('done')
