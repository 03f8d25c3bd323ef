-- Deletes the entries that a reader has accepted, takes or keeps the lease on the stream for it, and measures its next
-- batch. Two readers would only repeat each other, so the lease need not be watertight.
-- Input:  reader, done: a list of ids, isLeaving, leaseMs, mostBytes, largestBytes
-- Output: count?: the entries of the batch, if the reader may read; tooLarge?: the id of a first one that is;
--         streamBytes?

local bullmq = require('queues/bullmq')
local clock = require('runtime/clock')
local input = require('runtime/request').input
local keys = require('runtime/keys')

local MOST_ENTRIES = 500
-- An entry's size is known only once it has been read.
local READ_AT_ONCE = 8
local STREAM, LEASE = keys.messages(), keys.fleet('stream-reader')

local function sizeOf(entry)
  local bytes = 0
  for _, text in ipairs(entry[2]) do
    bytes = bytes + #text
  end
  return bytes
end

local function measure()
  local count, bytes, from = 0, 0, '-'
  repeat
    local asked = count == 0 and 1 or READ_AT_ONCE
    local entries = redis.call('XRANGE', STREAM, from, '+', 'COUNT', asked)
    for _, entry in ipairs(entries) do
      local size = sizeOf(entry)
      if count == 0 and size > input.largestBytes then
        return 1, size, entry[1]
      elseif count > 0 and bytes + size > input.mostBytes then
        return count, bytes
      end
      count, bytes, from = count + 1, bytes + size, '(' .. entry[1]
    end
  until #entries < asked or count >= MOST_ENTRIES or 2 * bytes > input.mostBytes
  return count, bytes
end

if #input.done > 0 then
  redis.call('XDEL', STREAM, unpack(input.done))
  redis.call('HDEL', keys.fleet('announced'), unpack(input.done))
end
local holder = redis.call('GET', LEASE)
if holder and holder ~= input.reader then
  return '{}'
elseif input.isLeaving or bullmq.isPaused(bullmq.inbox) then
  redis.call('DEL', LEASE)
  return '{}'
end
redis.call('SET', LEASE, input.reader, 'PX', clock.lifetime(input.leaseMs))
local count, bytes, tooLarge = measure()
local streamBytes = redis.call('XLEN', STREAM) * bytes / math.max(count, 1)
return cjson.encode({ count = count, tooLarge = tooLarge, streamBytes = streamBytes })
