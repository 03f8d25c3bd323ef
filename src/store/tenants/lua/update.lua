-- Changes a tenant's limit, or suspends or resumes it. It holds at once, and `settle` brings its channels along.
-- Input:  tenant, concurrency?: 0 for the setting's, isSuspended?
-- Output: whether the tenant exists

local changes = require('store/channels/changes')
local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')
local tenants = require('store/tenants/tenant')

local key, record = keys.tenant('record', input.tenant), tenants.read(input.tenant)
if record.erasing or not tenants.exists(input.tenant) then
  return cjson.encode(false)
end

local function set(field, value)
  if value then
    redis.call('HSET', key, field, value)
  else
    redis.call('HDEL', key, field)
  end
end

if input.concurrency then
  set('concurrency', input.concurrency > 0 and input.concurrency)
  changes.noteLimit('tenant:' .. input.tenant)
end
if input.isSuspended ~= nil and input.isSuspended ~= (record.suspended ~= nil) then
  set('suspended', input.isSuspended and 1)
  set('suspendedAt', input.isSuspended and clock.now)
  set('reached', nil)
  redis.call('ZADD', keys.tenants('unsettled'), clock.now, input.tenant)
end
return cjson.encode(true)
