-- A cron job as it is shown.

local clock = require('redis/clock')
local incidents = require('store/incidents/incident')
local jobs = require('store/jobs/job')
local names = require('redis/names')

-- Gives nothing for one that is no longer known, and removes its record.
return function(key, tenant, id, text)
  local job, jobId = jobs.parse(text), names.of(tenant, id)
  local refusedAt = tonumber(string.match(job.refusal or '', '^%d+')) or 0
  local lastAt =
    math.max(1000 * (tonumber(job.acceptedAt) or 0), 1000 * (tonumber(job.mutedUntil) or 0), refusedAt)
  if not job.name or lastAt + jobs.KNOWN_MS <= clock.now and not incidents.isOpen(jobId) then
    redis.call('HDEL', key, id)
    return nil
  end
  local mutedUntil = jobs.mutedUntil(jobId, job)
  return {
    tenant = tenant,
    id = id,
    name = job.name,
    isDown = job.outcome == 'f' and incidents.isDown(jobId),
    run = job.outcome ~= '' and { id = job.runId, success = job.outcome == 's', fired_at = job.firedAt }
      or nil,
    failedAt = job.failedAt,
    mutedUntil = mutedUntil and clock.toWall(mutedUntil),
    refusal = refusedAt > 0 and { at = clock.toWall(refusedAt), reason = string.match(job.refusal, '{.*') }
      or nil,
  }
end
