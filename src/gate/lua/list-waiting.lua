-- Names deliveries that wait for a channel: the front of its line, and then others, which may not have come to the
-- gate yet. A long line has its newest alerts named first. One may be named twice.
-- Input:  channel, most
-- Output: a list of ids

local input = require('runtime/request').input
local line = require('gate/line')
local pending = require('channels/pending')

local NEWEST = 20

local ids, others = line.first(input.channel, input.most)
if 2 * #ids > input.most then
  ids, others = line.lastIncidents(input.channel, NEWEST), ids
end
local sample = #(others or ids) < input.most and pending.sample(input.channel, input.most) or {}
table.sort(sample)
for _, more in ipairs({ others or {}, sample }) do
  for _, id in ipairs(more) do
    table.insert(ids, id)
  end
end
return cjson.encode(ids)
