-- An incident as it is shown.

local channels = require('store/channels/channel')
local clock = require('redis/clock')
local incidents = require('store/incidents/incident')
local names = require('redis/names')

local function ruleOf(channelId, record)
  local isRead, channel = pcall(channels.readFields, channelId, 'movedAt')
  local isTold = isRead and incidents.isTold(record, channel)
  return {
    channel_id = names.idOf(channelId),
    status = isTold and 'told'
      or record.isDropped and 'dropped'
      or (record.wantsFailed or record.fallbackFor or record.sent) and 'not_told'
      or 'recovery_only',
    alert_id = isTold and (record.toldBy or record.first) or record.sent and record.sent.id,
    fallback_for = record.fallbackFor,
  }
end

-- Gives nothing for a job that has none open. The second result is how many bytes it read.
return function(jobId)
  local incident, rules = incidents.read(jobId), {}
  local state = incident.state
  for channelId, record in pairs(incident.records) do
    rules[#rules + 1] = not record.overAt and ruleOf(channelId, record) or nil
  end
  for id, threshold in pairs(state.unreached or {}) do
    local record = incident.records[names.of(names.tenantOf(jobId), id)]
    if not record or record.overAt then
      local status = threshold > 0 and 'under_threshold' or 'every_run'
      rules[#rules + 1] = { channel_id = id, status = status, threshold = threshold > 0 and threshold or nil }
    end
  end
  local untoldSince = tonumber(redis.call('ZSCORE', incidents.UNTOLD, jobId))
  local shown = {
    tenant = names.tenantOf(jobId),
    job = names.idOf(jobId),
    jobName = state.name,
    failures = state.failures,
    row = incidents.isDownBy(state) and state.row or 0,
    startedAt = state.startedAt,
    untoldSince = untoldSince and clock.toWall(untoldSince),
    rules = rules,
  }
  return state.isOpen and shown or nil, incident.bytes
end
