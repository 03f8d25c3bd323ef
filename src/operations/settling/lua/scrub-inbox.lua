-- Replaces the data of the inbox jobs that an erasure has just been given, or removes them.
-- Input:  tenant, from and to: as `settle` gave them, jobs: a list of { id, digest, data? }
-- Output: whether a reader holds one of them, and is to be waited for, as it may write its own copy back

local bullmq = require('redis/queues/bullmq')
local inboxErasure = require('operations/settling/inbox')
local input = require('redis/request').input
local keys = require('redis/keys')

local isWaiting, mayRemove = false, not inboxErasure.isDearToRemove(input.from)
for _, job in ipairs(input.jobs) do
  local data = bullmq.data(bullmq.inbox, job.id)
  local isAsRead = data and redis.sha1hex(data) == job.digest
  if bullmq.isHeld(bullmq.inbox, job.id) then
    isWaiting = true
  elseif isAsRead and mayRemove and not job.data then
    bullmq.remove(bullmq.inbox, job.id)
  elseif isAsRead then
    bullmq.replaceData(bullmq.inbox, job.id, job.data or '[]')
  end
end

-- A removal moves the others up, so the stretch is read again until it needs no change.
local key = keys.tenant('record', input.tenant)
if #input.jobs == 0 and redis.call('HGET', key, 'reached') == input.from then
  redis.call('HSET', key, 'reached', input.to)
end
return cjson.encode(isWaiting)
