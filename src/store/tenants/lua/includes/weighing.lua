-- Estimates what a tenant holds, from how many it has of each thing and the size of a few. Nothing is counted as it is
-- stored or removed, so the figure cannot drift.

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local history = require('store/deliveries/history')
local holdings = require('store/tenants/holdings')
local ids = require('store/deliveries/ids')
local incidents = require('store/incidents/incident')
local keys = require('redis/keys')
local lists = require('store/channels/lists')
local names = require('redis/names')
local piles = require('store/deliveries/piles')
local record = require('store/deliveries/record')

local weighing = {}

local SAMPLES, MOST_HOLDERS, LARGE_BYTES = 8, 25, 128 * 1024
-- What each has in lists and indexes, beside its own key.
local DELIVERY_BYTES, LISTED_BYTES, SEEN_BYTES = 600, 400, 100

-- Redis samples the key's own parts in the same way. It gives 0 where the ACL denies it.
function weighing.key(key)
  return tonumber(redis.pcall('MEMORY', 'USAGE', key, 'SAMPLES', 32)) or 0
end

function weighing.delivery(id)
  return DELIVERY_BYTES + weighing.key(record.key(id)) + weighing.key(bullmq.logKey(bullmq.deliveries, id))
end

local function sumOver(members, count, weigh)
  local bytes = 0
  for _, member in ipairs(members) do
    bytes = bytes + weigh(member) * count / #members
  end
  return bytes
end

-- Of a sorted set, or of `count` of its members from the rank `first`.
local function weighListed(key, weigh, first, count)
  count = count or redis.call('ZCARD', key)
  local members, taken = {}, math.min(count, SAMPLES)
  for index = 1, taken do
    -- Uneven steps, or a flapping job's recoveries could be all that is seen.
    local rank = (first or 0) + math.floor((index - index * 0.618 % 1) * count / taken)
    members[index] = redis.call('ZRANGE', key, rank, rank)[1]
  end
  return sumOver(members, count, weigh)
end

function weighing.pile(pile)
  return weighListed(pile.key, weighing.delivery)
end

local function hasTenant(id)
  return string.find(bullmq.data(bullmq.deliveries, id) or '', '"tenant":', 1, true) ~= nil
end

local largeHaveTenant = nil

-- Only its data says whose it is. Large ones take long to read, so the first stands for them all.
local function weighIfWithoutTenant(id)
  local bytes = weighing.delivery(id)
  if bytes <= LARGE_BYTES then
    return hasTenant(id) and 0 or bytes
  elseif largeHaveTenant == nil then
    largeHaveTenant = hasTenant(id)
  end
  return largeHaveTenant and 0 or bytes
end

local function weighDeliveries(tenant)
  if tenant then
    local term = history.term('tenant', tenant)
    return weighListed(term.key, function(member)
      return weighing.delivery(string.sub(member, -ids.LENGTH))
    end, redis.call('ZLEXCOUNT', term.key, '-', '(' .. term.tag), history.countSince(term, ''))
  end
  local bytes = weighListed(keys.history('pending'), weighIfWithoutTenant)
  for _, pile in ipairs(piles.of('')) do
    bytes = bytes + weighing.pile(pile)
  end
  -- The refused jobs of the inbox are in no tenant's list.
  return bytes
    + weighListed(bullmq.inbox .. 'failed', function(id)
      return weighing.key(bullmq.jobKey(bullmq.inbox, id))
    end)
end

function weighing.holder(holder)
  local tenant = holder ~= '' and holder or nil
  -- What has no tenant is found in the lists of the whole fleet.
  local function ownBy(keyOf)
    return function(name)
      return names.tenantOf(name) == tenant and LISTED_BYTES + weighing.key(keyOf(name)) or 0
    end
  end
  local owned = keys.tenant('keys', holder)
  return math.ceil(
    weighDeliveries(tenant)
      + weighListed(lists.key('all', tenant), ownBy(keys.channel))
      + (tenant and 2 * weighing.key(lists.key('named', tenant)) or 0)
      + weighListed(incidents.list(tenant), ownBy(keys.incident))
      + sumOver(redis.call('SRANDMEMBER', owned, SAMPLES), redis.call('SCARD', owned), weighing.key)
      + weighing.key(owned)
      + weighing.key(keys.jobs(tenant))
      + weighing.key(keys.notices(tenant))
      + SEEN_BYTES * holdings.countSeen(holder)
  )
end

-- Measures it, and gives it its places in the rankings.
function weighing.rank(holder)
  local bytes = weighing.holder(holder)
  for _, ranking in ipairs({ holdings.BYTES, holdings.SPARE }) do
    if bytes > 0 then
      redis.call('ZADD', ranking, bytes, holder)
    else
      redis.call('ZREM', ranking, holder)
    end
  end
  return bytes
end

-- Ranks some of those that have changed. Says whether there may be more.
function weighing.catchUp()
  local changed = redis.call('SPOP', holdings.CHANGED, MOST_HOLDERS)
  for _, holder in ipairs(changed) do
    batch.tryInTurn(weighing.rank, holder)
  end
  return #changed == MOST_HOLDERS
end

return weighing
