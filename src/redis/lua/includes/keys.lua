-- The name of every key of ours; docs/architecture.md says what each holds. BullMQ's are in redis/queues.
-- A tenant or a channel's name is free text, so it stands where it cannot spell another key.

local names = require('redis/names')
local prefix = require('redis/request').prefix

local keys = {}

function keys.fleet(name)
  return prefix .. 'fleet:' .. name
end

function keys.channel(channelId)
  return prefix .. 'channel:' .. channelId
end

function keys.channels(name)
  return prefix .. 'channels:' .. name
end

function keys.former(channelId)
  return keys.channels('former:' .. channelId)
end

function keys.history(name)
  return prefix .. 'history:' .. name
end

function keys.seen(shard)
  return prefix .. 'seen:' .. shard
end

function keys.incident(jobId)
  return prefix .. 'incident:' .. jobId
end

function keys.incidents(name)
  return prefix .. 'incidents:' .. name
end

function keys.jobs(tenant)
  return tenant and keys.tenant('jobs', tenant) or prefix .. 'jobs'
end

function keys.closed(jobId)
  return keys.allowance('closed', jobId)
end

function keys.messages()
  return prefix .. 'messages'
end

function keys.notices(tenant)
  return tenant and keys.tenant('notices', tenant) or prefix .. 'notices'
end

function keys.runs(jobId)
  return prefix .. 'runs:' .. jobId
end

function keys.order(jobId, channelId)
  return prefix .. 'order:' .. jobId .. ':' .. channelId
end

function keys.failedInOrder(jobId, channelId)
  return prefix .. 'unsent:' .. jobId .. ':' .. channelId
end

function keys.line(channelId)
  return prefix .. 'dispatch:line:' .. channelId
end

function keys.holds(limit)
  return prefix .. 'dispatch:holds:' .. limit
end

function keys.dispatch(name)
  return prefix .. 'dispatch:' .. name
end

function keys.tenant(kind, tenant)
  return prefix .. 'tenant:' .. kind .. ':' .. tenant
end

function keys.tenants(name)
  return prefix .. 'tenants:' .. name
end

function keys.erased(tenant)
  return keys.tenants('erased:' .. names.digest(tenant))
end

-- For a count or a mark that runs out within a day.
function keys.allowance(kind, name)
  return prefix .. 'allowance:' .. kind .. ':' .. names.digest(name)
end

return keys
