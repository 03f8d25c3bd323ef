-- An incident as it is shown.

local hash = require('redis/hash')
local incidents = require('store/incidents/incident')
local keys = require('redis/keys')
local names = require('redis/names')

-- Gives nothing for a job that has none open. The second result is how many bytes it read.
return function(jobId)
  local incident, channels = incidents.read(jobId), {}
  local state = incident.state
  for channelId, record in pairs(incident.records) do
    local isRead, channel = pcall(hash.read, keys.channel(channelId), 'sealed', 'movedAt')
    local told = isRead and incidents.isTold(record, channel)
    channels[#channels + 1] = not record.overAt and { channel_id = names.idOf(channelId), told = told } or nil
  end
  local shown = {
    tenant = names.tenantOf(jobId),
    job = names.idOf(jobId),
    jobName = state.name,
    failures = state.failures,
    startedAt = state.startedAt,
    channels = channels,
  }
  return state.isOpen and shown or nil, incident.bytes
end
