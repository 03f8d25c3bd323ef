-- Tells a delivery from a job that someone else put in the queue.
-- Input:  id
-- Output: whether the history has it

local history = require('store/deliveries/history')
local input = require('redis/request').input

for _, state in ipairs(history.STATES) do
  if history.isIn(state, input.id) then
    return cjson.encode(true)
  end
end
return cjson.encode(false)
