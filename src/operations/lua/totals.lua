-- Counts what a tenant has, or the whole fleet.
-- Input:  tenant?, statuses: those of channels; after?: where an earlier call has got to
-- Output: open, pending, channels: by status; untold: among one stretch of the open incidents; reached?

local history = require('store/deliveries/history')
local incidents = require('store/incidents/incident')
local input = require('redis/request').input
local listing = require('redis/listing')
local lists = require('store/channels/lists')
local tenantBacklog = require('store/tenants/backlog')

local STRETCH = 1000

local tenant = input.tenant
local totals = { open = redis.call('ZCARD', incidents.list(tenant)), untold = 0, channels = {} }
for _, status in ipairs(input.statuses) do
  totals.channels[status] = redis.call('ZCARD', lists.key(status, tenant))
end
if not tenant then
  totals.untold = redis.call('ZCARD', incidents.UNTOLD)
  totals.pending = redis.call('ZCARD', history.stateTerm('pending').key)
  return cjson.encode(totals)
end

local listed, _, reached = listing.after(incidents.list(tenant), input.after, STRETCH)
for _, jobId in ipairs(listed) do
  totals.untold = totals.untold + (redis.call('ZSCORE', incidents.UNTOLD, jobId) and 1 or 0)
end
totals.pending, totals.reached = tenantBacklog.count(tenant), reached
return cjson.encode(totals)
