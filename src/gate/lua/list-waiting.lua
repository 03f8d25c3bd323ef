-- Names deliveries that wait for a channel: the front of its line, and then others, which may not have come to the
-- gate yet. One may be named twice.
-- Input:  channel, most
-- Output: a list of ids

local input = require('runtime/request').input
local line = require('gate/line')
local pending = require('channels/pending')

local ids = line.first(input.channel, input.most)
local others = #ids < input.most and pending.sample(input.channel, input.most) or {}
table.sort(others)
for _, id in ipairs(others) do
  table.insert(ids, id)
end
return cjson.encode(ids)
