-- Renews or ends the lease of an action that has begun, and keeps what came of it.
-- Input:  subject, tenant?: whose it is; leaseMs: 0 to end it; keptMs, outcome?: JSON text
-- Output: true

local clock = require('redis/clock')
local keys = require('redis/keys')
local request = require('redis/request')
local tenants = require('store/tenants/tenant')

local input = request.input
local key = keys.allowance('action', input.subject)
request.overfill()
redis.call('HSET', key, 'runsUntil', clock.text(clock.now + input.leaseMs))
if input.outcome then
  redis.call('HSET', key, 'endedAt', clock.text(clock.microseconds), 'outcome', input.outcome)
end
redis.call('PEXPIRE', key, clock.lifetime(input.keptMs))
if input.tenant and tenants.exists(input.tenant) then
  tenants.own(input.tenant, key)
end
return cjson.encode(true)
