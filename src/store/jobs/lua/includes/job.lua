-- One small record for each cron job, as a line of text in its tenant's hash. `acceptedAt` and `mutedUntil` are in
-- seconds, and the fields from `outcome` to `duration` are those of its latest run. A field that is not set is ''.

local clock = require('redis/clock')
local holdings = require('store/tenants/holdings')
local keys = require('redis/keys')
local names = require('redis/names')
local tenants = require('store/tenants/tenant')

local jobs = { KNOWN_MS = 35 * 24 * 3600000 }

local PATTERN, BLANK = '^' .. string.rep('([^\n]*)\n', 10) .. '(.*)$', string.rep('\n', 10)

function jobs.parse(text)
  local acceptedAt, outcome, runId, firedAt, wasAhead, status, duration, failedAt, mutedUntil, refusal, name =
    string.match(text or BLANK, PATTERN)
  return {
    acceptedAt = acceptedAt,
    outcome = outcome,
    runId = runId,
    firedAt = firedAt,
    wasAhead = wasAhead,
    status = status,
    duration = duration,
    failedAt = failedAt,
    mutedUntil = mutedUntil,
    refusal = refusal,
    name = name,
  }
end

function jobs.read(jobId)
  local job = jobs.parse(redis.call('HGET', keys.jobs(names.tenantOf(jobId)), names.idOf(jobId)))
  return job.name and job or jobs.parse()
end

function jobs.write(jobId, job)
  -- stylua: ignore
  local text = table.concat({ job.acceptedAt, job.outcome, job.runId, job.firedAt, job.wasAhead, job.status,
    job.duration, job.failedAt, job.mutedUntil, job.refusal, job.name }, '\n')
  local tenant = names.tenantOf(jobId)
  if redis.call('HSET', keys.jobs(tenant), names.idOf(jobId), text) == 1 then
    tenants.register(tenant)
  end
end

function jobs.exists(jobId)
  return redis.call('HEXISTS', keys.jobs(names.tenantOf(jobId)), names.idOf(jobId)) == 1
end

-- `reason` is JSON text.
function jobs.noteRefusal(jobId, reason)
  local tenant = names.tenantOf(jobId)
  if jobs.exists(jobId) or not holdings.refusalOf(tenant) then
    local job = jobs.read(jobId)
    job.refusal = clock.text(clock.now) .. reason
    jobs.write(jobId, job)
    holdings.touch(tenant)
  end
end

-- The millisecond at which its own mute or its tenant's ends, if that is still to come.
function jobs.mutedUntil(jobId, job)
  local ofTenant = tonumber(tenants.read(names.tenantOf(jobId)).mutedUntil) or 0
  local time = 1000 * math.max(tonumber(job.mutedUntil) or 0, ofTenant)
  return time > clock.now and time or nil
end

return jobs
