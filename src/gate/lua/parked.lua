-- For deliveries that have just gone to sleep. While they could not yet be woken, their turn may have come, or a
-- digest have covered them.
-- Input:  limits, calls: a list of { id, channel }
-- Output: for each call, an empty result

local batch = require('runtime/batch')
local input = require('runtime/request').input
local record = require('deliveries/record')
local waking = require('gate/waking')

local results = batch.each(input.calls, function(delivery)
  if record.read(delivery.id, 'state').state then
    record.wake(delivery.id)
  end
  waking.note(delivery.channel)
end)
waking.wakeNoted(input.limits)
return cjson.encode(results)
