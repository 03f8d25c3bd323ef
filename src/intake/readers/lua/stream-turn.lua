-- Deletes the entries that a reader has accepted, takes or keeps the lease on the stream for it, and measures its next
-- batch. Two readers would only repeat each other, so the lease need not be watertight.
-- Input:  reader, done: a list of ids, isLeaving, leaseMs, mostBytes, largestBytes
-- Output: count?: the entries of the batch, if the reader may read; tooLarge?: the id of a first one that is

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')

local MOST_ENTRIES = 500
local STREAM, LEASE = keys.messages(), keys.fleet('stream-lease')

local function sizeOf(entry)
  local bytes = 0
  for _, text in ipairs(entry[2]) do
    bytes = bytes + #text
  end
  return bytes
end

-- An entry's size is known only once it has been read, so they are read one at a time.
local function measure()
  local count, bytes, from = 0, 0, '-'
  repeat
    local entry = redis.call('XRANGE', STREAM, from, '+', 'COUNT', 1)[1]
    local size = entry and sizeOf(entry)
    if not entry or (count > 0 and bytes + size > input.mostBytes) then
      break
    elseif size > input.largestBytes then
      return 1, entry[1]
    end
    count, bytes, from = count + 1, bytes + size, '(' .. entry[1]
  until count == MOST_ENTRIES or bytes + size > input.mostBytes
  return count
end

if #input.done > 0 then
  redis.call('XDEL', STREAM, unpack(input.done))
  redis.call('HDEL', keys.fleet('announced'), unpack(input.done))
end
if not input.isLeaving and redis.call('XLEN', STREAM) == 0 then
  return cjson.encode({ count = 0 })
end
local holder, endsAt = unpack(redis.call('HMGET', LEASE, 'reader', 'endsAt'))
if holder and holder ~= input.reader and tonumber(endsAt) > clock.now then
  return '{}'
elseif input.isLeaving or bullmq.isPaused(bullmq.inbox) then
  redis.call('DEL', LEASE)
  return '{}'
end
redis.call('HSET', LEASE, 'reader', input.reader, 'endsAt', clock.text(clock.now + input.leaseMs))
local count, tooLarge = measure()
return cjson.encode({ count = count, tooLarge = tooLarge })
