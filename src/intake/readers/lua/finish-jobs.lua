-- Completes waiting jobs of the inbox that were accepted with its active one.
-- Input:  id and token: the active job and the lock on it;
--         jobs: a list of { id, bytes: of its data as it was read, isKept, record?: its data from now on }
-- Output: true

local bullmq = require('redis/queues/bullmq')
local input = require('redis/request').input
local later = require('redis/later')

if bullmq.holdsLock(bullmq.inbox, input.id, input.token) then
  for _, job in ipairs(input.jobs) do
    -- One that has been changed, as by an erasure, is read again.
    local isDone = bullmq.dataBytes(bullmq.inbox, job.id) == job.bytes
      and bullmq.completeWaiting(bullmq.inbox, job.id, job.isKept)
    if not isDone then
      break
    elseif job.record then
      bullmq.replaceData(bullmq.inbox, job.id, job.record)
    end
  end
end
later.flush()
return cjson.encode(true)
