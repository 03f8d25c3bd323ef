-- Gives the jobs that wait behind the inbox's active one. Only its holder may look, or they would overtake it.
-- Input:  id and token: the active job and the lock on it; mostJobs, mostBytes
-- Output: a list of { id, data, timestamp }, in the order in which they would be taken

local bullmq = require('redis/queues/bullmq')
local input = require('redis/request').input

local jobs, bytes = {}, 0
if bullmq.holdsLock(bullmq.inbox, input.id, input.token) and not bullmq.isPaused(bullmq.inbox) then
  for _, id in ipairs(bullmq.waiting(bullmq.inbox, input.mostJobs)) do
    bytes = bytes + bullmq.dataBytes(bullmq.inbox, id)
    local data, timestamp
    if bytes <= input.mostBytes then
      data, timestamp = bullmq.readPlain(bullmq.inbox, id)
    end
    if not data then
      break
    end
    table.insert(jobs, { id = id, data = data, timestamp = timestamp or 0 })
  end
end
return cjson.encode(jobs)
