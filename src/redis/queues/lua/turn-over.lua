-- Completes active deliveries, and gives each one's slot the next that waits. BullMQ does this a job at a time, and
-- for jobs of every kind, which takes over twice as long. Whatever is not the plain case is left to it.
-- Input:  lockMs, idPattern: of the jobs that may be taken, quietMs, calls: a list of { id, token }
-- Output: for each call, a value: { next: a job }, or 'quiet' if no job can be taken for `quietMs`, or 'unsure' if one
--         may be; or 'lost', with nothing done, if it has not the lock

local bullmq = require('redis/queues/bullmq')
local input = require('redis/request').input
local turnover = require('redis/queues/turnover')

local queue, results, ids, holders = bullmq.deliveries, {}, {}, {}
for index, call in ipairs(input.calls) do
  results[index] = { value = 'lost' }
  if bullmq.holdsLock(queue, call.id, call.token) then
    ids[#ids + 1], holders[#holders + 1] = call.id, index
  end
end
if #ids == 0 then
  return cjson.encode(results)
end

turnover.complete(queue, ids)
local jobs, mayBeMore = turnover.take(queue, #ids, input.idPattern)
local otherwise = #jobs < #ids and not (mayBeMore or turnover.isDueWithin(queue, input.quietMs)) and 'quiet'
  or 'unsure'
for position, index in ipairs(holders) do
  local job = jobs[position]
  if job then
    turnover.lock(queue, job, input.calls[index].token, input.lockMs)
  end
  results[index].value = job and { next = job } or otherwise
end
return cjson.encode(results)
