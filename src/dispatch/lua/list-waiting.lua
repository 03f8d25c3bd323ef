-- Names deliveries that wait for a channel: the front of its line, and then others, which may not have come to the
-- gate yet. A long line has its newest alerts named first. One may be named twice.
-- Input:  channel, leader: the id of the delivery that is to send the digest, most
-- Output: a list of ids

local covered = require('dispatch/covered')
local input = require('redis/request').input
local line = require('dispatch/line')
local pending = require('store/channels/pending')

local NEWEST = 20

covered.noteGathering(input.channel, input.leader)

local front = line.first(input.channel, input.most)
local newest = 2 * #front > input.most and line.lastIncidents(input.channel, NEWEST) or {}
local others = #front < input.most and pending.sample(input.channel, input.most) or {}
table.sort(others)

local ids = {}
for _, part in ipairs({ newest, front, others }) do
  for _, id in ipairs(part) do
    table.insert(ids, id)
  end
end
return cjson.encode(ids)
