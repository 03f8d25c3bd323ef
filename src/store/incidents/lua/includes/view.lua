-- An incident as it is shown.

local alerts = require('store/incidents/alerts')
local hash = require('redis/hash')
local keys = require('redis/keys')
local names = require('redis/names')

-- Gives nothing for a job that has none.
return function(jobId)
  local incident = hash.read(keys.incident(jobId), 'failures', 'startedAt', 'jobName')
  if not incident.failures then
    return nil
  end
  incident.tenant, incident.job, incident.channels = names.tenantOf(jobId), names.idOf(jobId), {}
  for _, field in ipairs(redis.call('HKEYS', keys.incident(jobId))) do
    local channelId = string.match(field, '^channel:(.+)$')
    if channelId then
      table.insert(
        incident.channels,
        { channel_id = names.idOf(channelId), told = alerts.isTold(jobId, channelId) }
      )
    end
  end
  return incident
end
