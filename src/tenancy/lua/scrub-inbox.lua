-- Replaces the data of the inbox jobs that an erasure has just been given, or removes them.
-- Input:  tenant, from and to: as `settle` gave them, jobs: a list of { id, digest, data? }
-- Output: true

local bullmq = require('queues/bullmq')
local input = require('runtime/request').input
local keys = require('runtime/keys')

for _, job in ipairs(input.jobs) do
  local data = bullmq.data(bullmq.inbox, job.id)
  local isAsRead = data and redis.sha1hex(data) == job.digest
  if isAsRead and (job.data or not bullmq.remove(bullmq.inbox, job.id)) then
    bullmq.replaceData(bullmq.inbox, job.id, job.data or '[]')
  end
end

-- A removal moves the others up, so the stretch is read again until it needs no change.
local key = keys.tenant('record', input.tenant)
if #input.jobs == 0 and redis.call('HGET', key, 'reached') == input.from then
  redis.call('HSET', key, 'reached', input.to)
end
return cjson.encode(true)
