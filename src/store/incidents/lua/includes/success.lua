-- Counts a successful run, and says which channels are sent `job.recovered`.

local alerts = require('store/incidents/alerts')
local firing = require('store/incidents/firing')
local hash = require('redis/hash')
local keys = require('redis/keys')
local open = require('store/incidents/open')

-- Gives a list of { channel, failures, startedAt }. The incident stays open while a channel wants more successes.
return function(jobId, run)
  local key, told = keys.incident(jobId), {}
  local incident = hash.read(key, 'failures', 'startedAt', 'lastFiredAt', 'lastRun', 'successes')
  if not incident.failures or firing.isBeforeLatestFailure(run, incident) then
    return told
  end

  local successes, isAwaited = (tonumber(incident.successes) or 0) + 1, false
  for _, rule in ipairs(run.rules) do
    local mark, alert = alerts.read(jobId, rule.channel)
    if mark and successes < rule.recoverAfter then
      isAwaited = true
    elseif mark then
      alerts.remove(jobId, rule.channel)
      local failures, startedAt =
        incident.failures - (alert.before or 0), alert.startedAt or incident.startedAt
      table.insert(told, { channel = rule.channel, failures = failures, startedAt = startedAt })
    end
  end
  if isAwaited then
    redis.call('HSET', key, 'successes', successes)
  else
    open.close(jobId)
  end
  return told
end
