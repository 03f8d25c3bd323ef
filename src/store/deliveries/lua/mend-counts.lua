-- Checks the pending counts of the next stretch of channels.
-- Input:  after: a position, or '0' to start
-- Output: the position to go on from; hasMore: whether it stopped at a channel that needs more mending

local input = require('redis/request').input
local keys = require('redis/keys')
local listing = require('redis/listing')
local pending = require('store/channels/pending')
local record = require('store/deliveries/record')

local STRETCH = 50
local SMALL_SAMPLE, LARGE_SAMPLE = 3, 300

local listed, positions, reached = listing.after(keys.channels('all'), input.after, STRETCH)
for index, id in ipairs(listed) do
  if pending.mend(id, SMALL_SAMPLE, record.isUnfinished) > 0 then
    pending.mend(id, LARGE_SAMPLE, record.isUnfinished)
    return cjson.encode({ reached = positions[index - 1] or input.after, hasMore = true })
  end
end
return cjson.encode({ reached = reached or '0', hasMore = false })
