-- Deletes a channel. It leaves a tombstone even where there was none, as a definition may still be in the inbox.
-- Input:  id
-- Output: whether the channel was stored

local changes = require('store/channels/changes')
local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')
local names = require('redis/names')
local remove = require('store/channels/removal')
local tenants = require('store/tenants/tenant')

-- How old a message can be and still not undo the delete.
local TOMBSTONE_MS = 30 * 24 * 3600000

local key, tenant = keys.channel(input.id), names.tenantOf(input.id)
if tenants.isErased(tenant) then
  return cjson.encode(false)
end
local wasStored = remove(input.id)
redis.call('HSET', key, 'deletedAt', clock.unique())
clock.save()
redis.call('PEXPIRE', key, clock.lifetime(TOMBSTONE_MS))
tenants.own(tenant, key)
changes.noteChannel(input.id)
return cjson.encode(wasStored)
