-- How many deliveries wait for nothing but a worker. It changes nothing.
local batch = require('redis/batch')
local channels = require('store/channels/channel')
local clock = require('redis/clock')
local line = require('dispatch/line')
local record = require('store/deliveries/record')
local tenants = require('store/tenants/tenant')
local turns = require('dispatch/turns')

local MOST_SAMPLED = 100

-- The sum of `valueOf` over a sorted set's members, from a sample if there are more than `most`.
local function sum(key, most, valueOf)
  local sample, total = redis.call('ZRANDMEMBER', key, math.max(1, math.floor(most))), 0
  for _, member in ipairs(sample) do
    total = total + valueOf(member, most / #sample)
  end
  return #sample > 0 and total * redis.call('ZCARD', key) / #sample or 0
end

-- Gives how many deliveries workers could take as fast as they came, and since when the first of them has waited.
return function(tenantSlots)
  local since = tonumber(redis.call('ZRANGE', turns.TIMERS, 0, 0, 'WITHSCORES')[2]) or math.huge

  local function countChannel(channelId, laneKey)
    local channel, frontId, rank = channels.read(channelId), unpack(line.front(channelId, 1))
    if not line.isReady(tonumber(rank)) then
      return 0
    elseif channel.paceMs > 0 or channel.failures > 0 then
      since = math.min(
        since,
        math.max(record.since(frontId), turns.timeOf(redis.call('ZSCORE', laneKey, channelId)))
      )
      return 1
    end
    since = math.min(since, record.since(frontId))
    return line.count(channelId, 0, line.BACKING_OFF)
  end

  local function countRoom(room, most)
    local count = sum(turns.roomKey(room), most, function(lane, mostInLane)
      local key = turns.laneKey(room, lane)
      return sum(key, mostInLane, function(channelId)
        return batch.try(countChannel, channelId, key).value or 1
      end)
    end)
    local tenant = string.match(room, '^tenant:(.*)$')
    local slots = tenant and (tonumber(tenants.read(tenant).concurrency) or tenantSlots) or 1
    return (room == turns.OPEN or room == turns.POOL) and count or math.min(count, slots)
  end

  local due = redis.call('ZCOUNT', turns.TIMERS, '-inf', clock.now)
  return math.floor(sum(turns.ROOMS, MOST_SAMPLED, countRoom) + 0.5) + due, since
end
