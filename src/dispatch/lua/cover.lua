-- Ends some of the deliveries that a digest has covered.
-- Input:  limits, channel?: without it, any for which a worker has left this undone
-- Output: whether there may be more

local batch = require('redis/batch')
local covered = require('dispatch/covered')
local input = require('redis/request').input
local moves = require('dispatch/moves')
local record = require('store/deliveries/record')
local waking = require('dispatch/waking')

local STRETCH = 64

local function cover(text, digest)
  local delivery = cjson.decode(text)
  if record.isUnfinished(delivery.id) and not record.isInFlight(delivery.id) then
    moves.cover(delivery, digest)
  end
end

covered.wakeHeld(STRETCH)
local channelId = input.channel or covered.anyChannel()
if not channelId then
  return cjson.encode(false)
end
local digest, deliveries, hasMore = covered.take(channelId, STRETCH)
for _, text in ipairs(deliveries) do
  batch.try(cover, text, digest)
end
waking.note(channelId)
waking.wakeNoted(input.limits)
return cjson.encode(hasMore or not input.channel)
