-- Does some of the work that other scripts left because it has no bound: letting go of all that waits for a channel
-- which was changed or has recovered, and marking deliveries as superseded.
-- Input:  limits
-- Output: whether there may be more

local batch = require('redis/batch')
local input = require('redis/request').input
local keys = require('redis/keys')
local line = require('dispatch/line')
local superseded = require('store/deliveries/superseded')
local waking = require('dispatch/waking')

local MOST_CHANNELS = 50

local changed = redis.call('SPOP', keys.channels('changed'), MOST_CHANNELS)
for _, channelId in ipairs(changed) do
  batch.tryInTurn(line.flush, channelId)
  waking.note(channelId)
end
local flushedId = line.continueFlush()
waking.note(flushedId)
waking.wakeNoted(input.limits)
return cjson.encode(superseded.catchUp() or flushedId ~= nil or #changed == MOST_CHANNELS)
