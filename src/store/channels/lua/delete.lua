-- Deletes a channel. It leaves a tombstone even where there was none, as a definition may still be in the inbox.
-- Input:  id, enqueuedAt?: it is then skipped if the channel has been written since
-- Output: whether the channel was stored

local changes = require('store/channels/changes')
local clock = require('redis/clock')
local hash = require('redis/hash')
local input = require('redis/request').input
local keys = require('redis/keys')
local names = require('redis/names')
local remove = require('store/channels/removal')
local stale = require('store/incidents/stale')
local tenants = require('store/tenants/tenant')

-- How old a message can be and still not undo the delete.
local TOMBSTONE_MS = 30 * 24 * 3600000

local key, tenant = keys.channel(input.id), names.tenantOf(input.id)
local definedAt = input.enqueuedAt and clock.dateOf(input.enqueuedAt)
local isOutdated = definedAt and definedAt < (tonumber(redis.call('HGET', key, 'definedAt')) or 0)
if isOutdated or tenants.isErased(tenant, input.enqueuedAt) then
  return cjson.encode(false)
end
local wasStored = remove(input.id)
hash.write(key, { deletedAt = clock.unique(), definedAt = definedAt })
clock.save()
redis.call('PEXPIRE', key, clock.lifetime(TOMBSTONE_MS))
tenants.own(tenant, key)
changes.noteChannel(input.id)
stale.noteChannel(input.id)
return cjson.encode(wasStored)
