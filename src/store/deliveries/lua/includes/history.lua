-- The history's index: sorted sets in which every score is 0, so that they sort by delivery id, and so by time.
-- Each state has one. Tenants, channels, cron jobs and events share 4,096, in which a digest of the value comes before
-- the id. Redis keeps small sets compactly, so this takes a quarter of the memory of a key for each value.

local clock = require('redis/clock')
local holdings = require('store/tenants/holdings')
local keys = require('redis/keys')
local later = require('redis/later')
local names = require('redis/names')
local piles = require('store/deliveries/piles')

local history = { STATES = { 'pending', 'delivered', 'failed' }, SHARDS = 4096 }

local PENDING = keys.history('pending')

local function locate(kind, value)
  local digest = redis.sha1hex(kind .. ' ' .. value)
  return keys.history(string.sub(digest, 1, 3)), string.sub(digest, 4, 15)
end

-- A term is where to look: the members of `key` that start with `tag`.
function history.term(kind, value)
  local key, tag = locate(kind, value)
  return { key = key, tag = tag }
end

function history.stateTerm(state)
  return { key = keys.history(state), tag = '' }
end

function history.shardKey(number)
  return keys.history(string.format('%03x', number))
end

local function forTerms(delivery, change)
  local tenant, id = names.tenantOf(delivery.channel), delivery.id
  change(id, locate('channel', delivery.channel))
  change(id, locate('job', delivery.job))
  change(id, locate('event', names.of(tenant, delivery.event)))
  if tenant then
    change(id, locate('tenant', tenant))
  end
end

local function addTerm(id, key, tag)
  redis.call('ZADD', key, '0', tag .. id)
end

local function removeTerm(id, key, tag)
  redis.call('ZREM', key, tag .. id)
end

local function touch(delivery)
  local tenant = names.tenantOf(delivery.channel)
  if tenant then
    later.add('SADD', holdings.CHANGED, tenant)
  end
end

function history.add(delivery)
  touch(delivery)
  later.add('ZADD', PENDING, '0', delivery.id)
  forTerms(delivery, addTerm)
end

function history.removeTerms(delivery)
  forTerms(delivery, removeTerm)
end

function history.remove(id, term)
  for _, state in ipairs(history.STATES) do
    redis.call('ZREM', keys.history(state), id)
  end
  removeTerm(id, term.key, term.tag)
end

-- The ids under a term that lie between two others, oldest first unless `isNewestFirst`.
function history.idsBetween(term, above, below, count, isNewestFirst)
  local low, high = '(' .. term.tag .. above, '(' .. term.tag .. below
  local members = isNewestFirst and redis.call('ZREVRANGEBYLEX', term.key, high, low, 'LIMIT', 0, count)
    or redis.call('ZRANGEBYLEX', term.key, low, high, 'LIMIT', 0, count)
  for index, member in ipairs(members) do
    members[index] = string.sub(member, #term.tag + 1)
  end
  return members
end

function history.idsAfter(term, id, count)
  return history.idsBetween(term, id, 'e', count)
end

function history.countSince(term, id)
  return redis.call('ZLEXCOUNT', term.key, '[' .. term.tag .. id, '(' .. term.tag .. 'e')
end

function history.isIn(state, id)
  return redis.call('ZSCORE', keys.history(state), id) ~= false
end

function history.finish(delivery, state)
  later.add('ZREM', PENDING, delivery.id)
  later.add('ZADD', keys.history(state), '0', delivery.id)
  piles.add(delivery, state, clock.toWall(clock.now))
  touch(delivery)
end

function history.reopen(id)
  redis.call('ZREM', keys.history('delivered'), id)
  redis.call('ZREM', keys.history('failed'), id)
  redis.call('ZADD', PENDING, '0', id)
end

return history
