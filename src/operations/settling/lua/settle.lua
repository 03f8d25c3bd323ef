-- Takes one step of what a suspension, a resumption or an erasure has left to do. Any number may call it.
-- Input:  tenant?: without it, one whose caller seems to have died
-- Output: tenant?: the one that may need another step; isWaiting?: for a worker to let go of a delivery;
--         inbox?: as in operations/settling/inbox

local batch = require('redis/batch')
local changes = require('store/channels/changes')
local clock = require('redis/clock')
local erase = require('operations/settling/erasure')
local hash = require('redis/hash')
local health = require('store/channels/health')
local input = require('redis/request').input
local keys = require('redis/keys')
local listing = require('redis/listing')
local lists = require('store/channels/lists')

local STRETCH = 100
local ABANDONED_AFTER_MS = 1000
local UNSETTLED = keys.tenants('unsettled')

local function bringAlong(id, isSuspended)
  if isSuspended then
    changes.noteChannel(id)
  else
    redis.call('HSET', keys.channel(id), 'enabledAt', clock.microseconds)
  end
  health.updateStatus(id)
end

local function switchChannels(tenant, record)
  local ids, _, reached = listing.after(lists.key('all', tenant), record.reached, STRETCH)
  for _, id in ipairs(ids) do
    batch.tryInTurn(bringAlong, id, record.suspended)
  end
  return reached
end

local tenant = input.tenant
  or redis.call('ZRANGEBYSCORE', UNSETTLED, '-inf', clock.now - ABANDONED_AFTER_MS, 'LIMIT', 0, 1)[1]
if not tenant or not redis.call('ZSCORE', UNSETTLED, tenant) then
  return '{}'
end

local key = keys.tenant('record', tenant)
local record = hash.read(key, 'suspended', 'erasing', 'reached')
redis.call('HDEL', key, 'reached')
redis.call('ZADD', UNSETTLED, clock.now, tenant)
local part, reached, news
if record.erasing then
  part, reached, news = erase(tenant, record.erasing, record.reached)
else
  reached = switchChannels(tenant, record)
end

if not part and not reached then
  redis.call('ZREM', UNSETTLED, tenant)
  return '{}'
end
hash.write(key, { erasing = part, reached = reached })
news = news or {}
news.tenant = tenant
return cjson.encode(news)
