-- Counts customers: tenants, and channels that have none.
-- Input:  untold: how many incidents have been untold for too long
-- Output: all, and troubled: those with such an incident, or with a channel that is failing, gone or full

local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')
local names = require('redis/names')

local MOST_READ, MOST_SAMPLED = 2000, 200

local seen, troubled = {}, 0

local function note(channelId)
  local tenant = names.tenantOf(channelId)
  local customer = tenant and names.of(tenant, '') or channelId
  troubled, seen[customer] = troubled + (seen[customer] and 0 or 1), true
end

for list, least in pairs({ failing = '-inf', gone = '-inf', full = clock.now }) do
  local newest = redis.call('ZREVRANGEBYSCORE', keys.channels(list), '+inf', least, 'LIMIT', 0, MOST_READ)
  for _, channelId in ipairs(newest) do
    note(channelId)
  end
end

local skipped = math.max(0, input.untold - MOST_READ)
local untold = input.untold > 0 and redis.call('ZRANGE', keys.incidents('untold'), skipped, input.untold - 1)
for _, jobId in ipairs(untold or {}) do
  if names.tenantOf(jobId) then
    note(jobId)
  else
    for _, field in ipairs(redis.call('HKEYS', keys.incident(jobId))) do
      local channelId = string.match(field, '^channel:(.*)$')
      if channelId then
        note(channelId)
      end
    end
  end
end

local sample, withoutTenant = redis.call('ZRANDMEMBER', keys.channels('all'), MOST_SAMPLED), 0
for _, channelId in ipairs(sample) do
  withoutTenant = withoutTenant + (names.tenantOf(channelId) and 0 or 1)
end
local scaled = math.floor(withoutTenant * redis.call('ZCARD', keys.channels('all')) / math.max(1, #sample))
return cjson.encode({ all = redis.call('ZCARD', keys.tenants('all')) + scaled, troubled = troubled })
