-- A worker's turn: it settles attempts, files what has come due, and claims what may go.
-- Input:  reports; want, and wantPooled of those; token and lockMs: for their locks; mostFaults;
--         isLeaving; probeGap: { baseMs, maxMs }; the sizes in dispatch/limits
-- Output: now; claims; failed: as in dispatch/moves; nextInMs?: when there may be more to do;
--         isLeftToOthers?: more could go now; isFull?: Redis is, so nothing was claimed

local bullmq = require('redis/queues/bullmq')
local claiming = require('dispatch/claiming')
local clock = require('redis/clock')
local filing = require('dispatch/filing')
local moves = require('dispatch/moves')
local request = require('redis/request')
local settling = require('dispatch/settling')
local turns = require('dispatch/turns')

local input, QUEUE = request.input, bullmq.deliveries

local function nextInMs()
  local _, dueAt = bullmq.firstDelayed(QUEUE)
  local timer = tonumber(redis.call('ZRANGE', turns.TIMERS, '0', '0', 'WITHSCORES')[2])
  local time = math.min(dueAt or math.huge, timer or math.huge)
  return time < math.huge and math.max(0, time - clock.now) or nil
end

-- What has been sent is recorded even on a full Redis, or it would be sent again.
local isFull = not clock.save()
if isFull then
  request.overfill()
end
for _, report in ipairs(input.reports) do
  settling.settle(report)
end
settling.wakeReleased()
moves.commit()
if isFull then
  return cjson.encode({ now = clock.now, claims = {}, failed = moves.failed, isFull = true })
end

local hasMore = filing.takeUpChanges()
hasMore = filing.fileJobs() or hasMore
hasMore = filing.ringTimers() or hasMore
moves.commit()
local isLeftToOthers = not bullmq.isPaused(QUEUE) and claiming.claim()
isLeftToOthers = moves.commit() or isLeftToOthers
if isLeftToOthers or input.isLeaving then
  bullmq.nudge(QUEUE)
end
return cjson.encode({
  now = clock.now,
  claims = claiming.claims,
  failed = moves.failed,
  nextInMs = (hasMore or isLeftToOthers and input.want > 0) and 0 or nextInMs(),
  isLeftToOthers = isLeftToOthers or nil,
})
