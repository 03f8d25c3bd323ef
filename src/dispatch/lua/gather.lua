-- Reads, from the start of a list, the deliveries that a digest may cover. A failure or recovery comes with the
-- others of its job, oldest first, up to the first that may not go. It changes nothing.
-- Input:  channel, leader: the id of the delivery that is to send the digest, ids,
--         jobs: the ids of those whose failures and recoveries have been gathered
-- Output: groups: a list of lists of { id, data }; count: how many of the ids it looked at

local bullmq = require('redis/queues/bullmq')
local channels = require('store/channels/channel')
local ids = require('store/deliveries/ids')
local input = require('redis/request').input
local line = require('dispatch/line')
local names = require('redis/names')
local order = require('dispatch/order')
local record = require('store/deliveries/record')

local MOST_READ, MOST_BYTES = 150, 256 * 1024

local deletedAt = tonumber(channels.readFields(input.channel).deletedAt) or 0
local read, bytes, isGathered, hasGroup = 0, 0, {}, {}
for _, jobId in ipairs(input.jobs) do
  hasGroup[jobId] = true
end

local function isSpent()
  return read >= MOST_READ or bytes >= MOST_BYTES
end

-- Gives the delivery and its data, unless it is to meet some other end or to sit out its backoff.
local function readCoverable(id)
  local data, stored = bullmq.data(bullmq.deliveries, id) or '', record.read(id, 'replayedAt', 'doom')
  read, bytes = read + 1, bytes + #data
  local isReadable, delivery = pcall(record.parse, id, data)
  if not isReadable or delivery.channel ~= input.channel then
    return nil
  end
  local state = line.stateOf(input.channel, id)
  local isDoomed = stored.doom or (tonumber(stored.replayedAt) or ids.microsecondsOf(id)) <= deletedAt
  if id == input.leader or ((state == 'ready' or state == 'behind') and not isDoomed) then
    return delivery, data
  end
end

-- A group that is cut short ends in the same state as the whole, if it can, so that its digest is still true.
local function trimToLatest(group, delivery)
  local latest = readCoverable(order.last(delivery))
  for index = #group, 1, -1 do
    if latest and group[index].type == latest.type then
      return { unpack(group, 1, index) }
    end
  end
  return group
end

local function groupOf(id)
  local delivery, data = readCoverable(id)
  if not (delivery and delivery.isOrdered) then
    return { delivery and { id = id, data = data } }
  elseif hasGroup[names.idOf(delivery.job)] then
    return {}
  end
  hasGroup[names.idOf(delivery.job)] = true
  local group, lastByte = {}, bytes + MOST_BYTES
  for _, otherId in ipairs(order.oldest(delivery, MOST_READ + 1)) do
    if #group == MOST_READ or bytes >= lastByte then
      return trimToLatest(group, delivery)
    end
    local other, text = delivery, data
    if otherId ~= id then
      other, text = readCoverable(otherId)
    end
    if not other then
      break
    end
    table.insert(group, { id = otherId, data = text, type = other.type })
    isGathered[otherId] = true
  end
  return group
end

local groups, count = {}, 0
while count < #input.ids and not isSpent() do
  count = count + 1
  local group = not isGathered[input.ids[count]] and groupOf(input.ids[count]) or {}
  groups[#groups + 1] = group[1] and group
end
return cjson.encode({ groups = groups, count = count })
