-- Says which format Redis holds, and gives it one if it has none.
-- Input:  current: for an empty Redis; mayBegin: whether unnumbered data may become format 1, once it is not in use
-- Output: format?, step?, cursor?, keyIds: of the channels, until the format is the current one

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local progress = require('store/migrations/progress')
local request = require('redis/request')

local key, MOST_LOCKS = progress.key, 3000

local function hasLock(queue)
  for _, id in ipairs(bullmq.newest(queue, 'active', 0, MOST_LOCKS)) do
    if bullmq.isHeld(queue, id) then
      return true
    end
  end
  return false
end

-- A worker of format 1 or 2 ends its heartbeat as it begins to stop, and only then finishes its attempts.
local function isInUse()
  return (tonumber(redis.pcall('ZCOUNT', key('fleet:workers'), clock.now, '+inf')) or 0) > 0
    or redis.call('EXISTS', key('fleet:stream-reader')) == 1
    or hasLock(bullmq.inbox)
    or hasLock(bullmq.deliveries)
end

-- Those releases read no format number. But they read one of these keys before they accept a message, start a worker
-- or read the stream, and fail if it is a hash. BullMQ keeps deliveries from a worker that is already running.
local function shutOutEarlierReleases()
  for _, name in ipairs({ 'history:clock', 'fleet:workers', 'fleet:stream-reader' }) do
    redis.call('DEL', key(name))
    redis.call('HSET', key(name), 'closed', 1)
  end
  bullmq.configure(bullmq.deliveries, 0)
end

local function begin(format)
  local time = math.max(
    clock.microseconds,
    tonumber(redis.pcall('GET', key('history:clock'))) or 0,
    tonumber(redis.call('GET', key('fleet:notice-clock'))) or 0
  )
  shutOutEarlierReleases()
  redis.call('HSET', request.STATE, 'format', format, 'time', clock.text(time))
end

if not request.format then
  if redis.call('EXISTS', key('fleet:slots'), key('history:clock'), key('channels:all')) == 0 then
    begin(request.input.current)
  elseif request.input.mayBegin and not isInUse() then
    begin(1)
  end
end
local found = progress.read()
found.keyIds = tonumber(found.format) ~= request.input.current and redis.call('HKEYS', key('channels:keys'))
  or nil
return cjson.encode(found)
