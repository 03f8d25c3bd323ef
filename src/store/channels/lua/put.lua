-- Stores definitions. One with `enqueuedAt` is skipped if its channel has been written or deleted since,
-- or its tenant erased. One with `madeFrom` is skipped unless its channel is still as it was then.
-- Input:  keyIds, definitions: a list of
--         { id, type, sealed, digests, details?, isSigned, maskedDestination, paceKey, paceMs, provider?, senderKey?,
--         logsIn?, addresses, holdsAlerts?, name?, foldedName?, fallback?, enqueuedAt?, madeFrom?, fingerprint? }
-- Output: for each definition, a fault or a result, whose value is 'erased' if its tenant is, 'changed' if its
--         channel has, and a reason if there is no room for it; or null,
--         with nothing stored, if none of the keys is one that the fleet uses

local batch = require('redis/batch')
local changes = require('store/channels/changes')
local clock = require('redis/clock')
local hash = require('redis/hash')
local health = require('store/channels/health')
local holdings = require('store/tenants/holdings')
local input = require('redis/request').input
local keyCounts = require('store/channels/key-counts')
local keys = require('redis/keys')
local lists = require('store/channels/lists')
local names = require('redis/names')
local stale = require('store/incidents/stale')
local tenants = require('store/tenants/tenant')

local MOST_FORMER, FORMER_KEPT_MS = 5, 90 * 24 * 3600000

local function isOutdated(stored, definedAt)
  if stored.definedAt then
    return definedAt < tonumber(stored.definedAt)
  end
  return stored.deletedAt and definedAt * 1000 <= tonumber(stored.deletedAt)
end

-- There is a digest for each key.
local function isAmong(stored, digests)
  for _, digest in ipairs(digests) do
    if digest == stored then
      return true
    end
  end
  return false
end

-- Only the address that opened an alert can resolve it. A producer's own events leave no record of what is open.
local function keepFormer(id, sealed)
  redis.call('ZADD', keys.former(id), clock.text(clock.now), sealed)
  redis.call('ZREMRANGEBYRANK', keys.former(id), 0, -MOST_FORMER - 1)
  redis.call('PEXPIRE', keys.former(id), clock.lifetime(FORMER_KEPT_MS))
end

local function replace(definition, stored)
  local id, key, madeFrom = definition.id, keys.channel(definition.id), definition.madeFrom
  local isSame = madeFrom and madeFrom.isSame or isAmong(stored.digest, definition.digests)
  local details = definition.details or { '' }
  if isSame and isAmong(stored.details or '', details) then
    return
  end
  redis.call('HSET', key, 'details', details[1])
  -- New details alone are no change. Under another key, though, all that the old one derived must follow.
  if isSame and keyCounts.idOf(stored.sealed) == keyCounts.idOf(definition.sealed) then
    redis.call('HSET', key, 'sealed', definition.sealed)
    return
  end

  keyCounts.change(definition.sealed, 1)
  if stored.sealed then
    keyCounts.change(stored.sealed, -1)
    changes.noteChannel(id)
  else
    lists.join('all', id)
    tenants.register(names.tenantOf(id))
    redis.call('PERSIST', key)
  end
  redis.call(
    'HDEL',
    key,
    'learned',
    'succeededAt',
    'provider',
    'senderKey',
    'logsIn',
    'digestLimit',
    'fallback',
    'holdsAlerts'
  )
  local hasMoved = not isAmong(stored.address, definition.addresses)
  if stored.type ~= definition.type then
    redis.call('DEL', keys.former(id))
  elseif hasMoved and definition.holdsAlerts then
    keepFormer(id, stored.sealed)
  end
  local revision = string.format('%x', clock.unique())
  hash.write(key, {
    type = definition.type,
    sealed = definition.sealed,
    digest = definition.digests[1],
    revision = revision,
    address = definition.addresses[1],
    movedAt = hasMoved and revision or nil,
    fallback = definition.fallback,
    holdsAlerts = definition.holdsAlerts and 1 or nil,
    destination = definition.maskedDestination,
    signed = definition.isSigned and 1 or 0,
    paceKey = definition.paceKey,
    paceMs = definition.paceMs,
    provider = definition.provider,
    senderKey = definition.senderKey,
    logsIn = definition.logsIn and 1 or nil,
  })
  health.forgetFailures(id)
  stale.noteChannel(id)
end

local function put(definition)
  local id, key = definition.id, keys.channel(definition.id)
  if tenants.isErased(names.tenantOf(id), definition.enqueuedAt) then
    return 'erased'
  end
  -- stylua: ignore
  local stored = hash.read(key,
    'sealed', 'digest', 'definedAt', 'deletedAt', 'revision', 'address', 'name', 'details', 'type')
  local madeFrom = definition.madeFrom
  if
    madeFrom
    and (
      stored.revision ~= madeFrom.revision
      or stored.sealed ~= madeFrom.sealed
      or stored.name ~= madeFrom.name
    )
  then
    return 'changed'
  end
  local definedAt = clock.dateOf(definition.enqueuedAt)
  if definition.enqueuedAt and isOutdated(stored, definedAt) then
    return
  end
  local refusal = not stored.sealed and holdings.refusalOf(names.tenantOf(id))
  if refusal then
    return refusal
  end
  -- The name is outside the digest, as a new one changes nothing about the destination.
  hash.write(key, { definedAt = definedAt, name = definition.name })
  redis.call('HDEL', key, 'fingerprint', unpack(definition.name and {} or { 'name' }))
  replace(definition, stored)
  if definition.name ~= stored.name then
    lists.name(id, definition.foldedName)
  end
  -- Last, so that it vouches for nothing that a fault has left half done.
  if definition.fingerprint then
    redis.call('HSET', key, 'fingerprint', definition.fingerprint)
  end
end

if not keyCounts.admits(input.keyIds) then
  return cjson.encode(cjson.null)
end
local results = batch.each(input.definitions, put, batch.tryInTurn)
clock.save()
return cjson.encode(results)
