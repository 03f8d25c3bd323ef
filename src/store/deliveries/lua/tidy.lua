-- Checks the next stretch of the index for entries whose job is gone, such as one that was removed by hand.
-- Such an entry stays for as long as a repeat of its message can still bring the job back.
-- Input:  nothing
-- Output: how many it removed

local clock = require('redis/clock')
local hash = require('redis/hash')
local history = require('store/deliveries/history')
local ids = require('store/deliveries/ids')
local keys = require('redis/keys')
local record = require('store/deliveries/record')

local STRETCH = 200

local cursor = hash.read(keys.history('cursor'), 'position', 'member')
local position, states = tonumber(cursor.position) or 0, history.STATES
local key = position < #states and keys.history(states[position + 1]) or history.shardKey(position - #states)
local members = redis.call('ZRANGEBYLEX', key, '(' .. (cursor.member or ''), '+', 'LIMIT', 0, STRETCH)
local removed = 0
for _, member in ipairs(members) do
  local id = string.sub(member, -ids.LENGTH)
  if ids.microsecondsOf(id) / 1000 < clock.now - ids.DEDUPLICATION_MS and not record.exists(id) then
    removed = removed + redis.call('ZREM', key, member)
  end
end
if #members < STRETCH then
  position = (position + 1) % (history.SHARDS + #states)
end
redis.call('HSET', keys.history('cursor'), 'position', position, 'member', members[STRETCH] or '')
return cjson.encode(removed)
