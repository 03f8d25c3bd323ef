-- Looks for an id among channels, cron jobs and events: in a stretch of the tenants, newest first, or else in
-- what has no tenant.
-- Input:  id, job?: the id as a job's, if it can be one; stretch?: { count, before? }
-- Output: matches: a list of { kind, tenant? }; examined: how many namespaces; reached?: where to go on from

local history = require('store/deliveries/history')
local input = require('redis/request').input
local keys = require('redis/keys')
local listing = require('redis/listing')
local names = require('redis/names')

local matches = {}

local function isInHistory(kind, name)
  return history.countSince(history.term(kind, name), 'd') > 0
end

local function examine(tenant)
  local name, job = names.of(tenant, input.id), input.job and names.of(tenant, input.job)
  if job and (redis.call('EXISTS', keys.incident(job)) == 1 or isInHistory('job', job)) then
    table.insert(matches, { kind = 'job', tenant = tenant })
  end
  if redis.call('HEXISTS', keys.channel(name), 'sealed') == 1 or isInHistory('channel', name) then
    table.insert(matches, { kind = 'channel', tenant = tenant })
  end
  if isInHistory('event', name) then
    table.insert(matches, { kind = 'event', tenant = tenant })
  end
end

if not input.stretch then
  examine(nil)
  return cjson.encode({ matches = matches, examined = 1 })
end

local tenants, positions, hasMore =
  listing.before(keys.tenants('all'), input.stretch.before, input.stretch.count + 1)
local examined = math.min(#tenants, input.stretch.count)
for index = 1, examined do
  examine(tenants[index])
end
return cjson.encode({ matches = matches, examined = examined, reached = hasMore and positions[examined] })
