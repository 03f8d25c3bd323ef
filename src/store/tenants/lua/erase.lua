-- Begins a tenant's erasure, from which moment nothing is stored or sent for it. `settle` does the rest.
-- Input:  tenant
-- Output: whether the tenant exists or has been erased before

local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')
local tenants = require('store/tenants/tenant')

local key, erased = keys.tenant('record', input.tenant), keys.erased(input.tenant)
if not tenants.read(input.tenant).erasing then
  -- A full Redis lets a script write once it has deleted.
  redis.call('HDEL', key, 'reached')
  redis.call('HSET', key, 'erasing', 'deliveries')
end
if tenants.exists(input.tenant) then
  redis.call('HSET', erased, 'hasExisted', 1)
end
redis.call('ZADD', keys.tenants('unsettled'), clock.now, input.tenant)
return cjson.encode(redis.call('HEXISTS', erased, 'hasExisted') == 1)
