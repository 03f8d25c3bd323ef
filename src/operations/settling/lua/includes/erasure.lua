-- The parts of a tenant's erasure. Each does a bounded step from `reached`, and gives where to go on if there is
-- more: '' to start again. A second result is added to the answer of `settle`.

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local history = require('store/deliveries/history')
local holdings = require('store/tenants/holdings')
local incidents = require('store/incidents/incident')
local inboxErasure = require('operations/settling/inbox')
local keys = require('redis/keys')
local lists = require('store/channels/lists')
local noticeErasure = require('store/notices/erasure')
local order = require('dispatch/order')
local piles = require('store/deliveries/piles')
local record = require('store/deliveries/record')
local removeChannel = require('store/channels/removal')
local seen = require('intake/seen')
local settling = require('dispatch/settling')
local stale = require('store/incidents/stale')
local superseded = require('store/deliveries/superseded')
local tenantBacklog = require('store/tenants/backlog')
local turns = require('dispatch/turns')

local MOST_DELIVERIES, MOST_CHANNELS, MOST_KEYS = 100, 50, 200
local MOST_BYTES = 256 * 1024
-- Longer than any message can wait in the inbox to be retried, on default settings.
local REMEMBERED_MS = 400 * 24 * 3600000

local function clearLine(channelId)
  redis.call('UNLINK', keys.line(channelId))
  turns.restart(channelId)
  redis.call('ZREM', settling.FLUSHING, channelId)
  redis.call('SREM', keys.channels('changed'), channelId)
  redis.call('ZREM', keys.channels('full'), channelId)
end

local function unindex(id, text)
  local delivery = record.parse(id, text)
  history.removeTerms(delivery)
  order.clear(delivery)
  superseded.forgetAll(delivery)
  seen.forget(seen.entry(delivery.event, delivery.channel, delivery.refusal))
  -- A deleted channel is in no list.
  if redis.call('ZSCORE', lists.key('all'), delivery.channel) == false then
    clearLine(delivery.channel)
  end
end

-- One that a worker holds is waited for, so that no request is made once the erasure is over.
local function eraseDeliveries(tenant, reached)
  local term, bytes = history.term('tenant', tenant), 0
  local found = history.idsAfter(term, reached or '', MOST_DELIVERIES)
  for index, id in ipairs(found) do
    local text = bullmq.data(bullmq.deliveries, id) or ''
    if not bullmq.isHeld(bullmq.deliveries, id) then
      bullmq.remove(bullmq.deliveries, id)
      history.remove(id, term)
      pcall(unindex, id, text)
    end
    bytes = bytes + #text
    if bytes > MOST_BYTES or index == MOST_DELIVERIES then
      return id
    end
  end
  if #history.idsAfter(term, '', 1) > 0 then
    return '', { isWaiting = true }
  end
end

local function eraseChannels(tenant)
  local found = redis.call('ZRANGE', lists.key('all', tenant), 0, MOST_CHANNELS - 1)
  for _, id in ipairs(found) do
    removeChannel(id)
    clearLine(id)
  end
  return found[1] and ''
end

local function eraseIncidents(tenant)
  local prefix = tenant .. '\t'
  local found, entries =
    redis.call('ZRANGE', incidents.list(tenant), 0, MOST_CHANNELS - 1),
    stale.entries(prefix, nil, MOST_CHANNELS)
  for _, jobId in ipairs(found) do
    incidents.remove(jobId)
  end
  for _, entry in ipairs(entries) do
    incidents.remove(stale.jobOf(entry))
    redis.call('ZREM', stale.INDEX, entry)
  end
  redis.call('ZREMRANGEBYLEX', stale.WALKS, '[' .. prefix, '(' .. prefix .. '\255')
  redis.call('UNLINK', keys.jobs(tenant))
  return (found[1] or entries[1]) and ''
end

local function eraseKeys(tenant)
  local found = redis.call('SPOP', keys.tenant('keys', tenant), MOST_KEYS)
  for _, key in ipairs(found) do
    redis.call('UNLINK', key)
  end
  return found[1] and ''
end

local function compactFeed()
  return noticeErasure.compact() and '' or nil
end

local function eraseInbox(_, reached)
  return inboxErasure.read(reached)
end

local function eraseRecord(tenant)
  bullmq.forgetEvents(bullmq.deliveries)
  bullmq.forgetEvents(bullmq.inbox)
  tenantBacklog.forget(tenant)
  holdings.forget(tenant)
  piles.clear(tenant)
  redis.call('ZREM', keys.tenants('all'), tenant)
  redis.call('UNLINK', keys.tenant('record', tenant), keys.holds('tenant:' .. tenant))
  redis.call('HSET', keys.erased(tenant), 'at', clock.text(clock.unique()))
  clock.save()
  redis.call('PEXPIRE', keys.erased(tenant), clock.lifetime(REMEMBERED_MS))
end

local PARTS = {
  deliveries = { step = eraseDeliveries, next = 'channels' },
  channels = { step = eraseChannels, next = 'incidents' },
  incidents = { step = eraseIncidents, next = 'keys' },
  keys = { step = eraseKeys, next = 'notices' },
  notices = { step = noticeErasure.delete, next = 'feed' },
  feed = { step = compactFeed, next = 'inbox' },
  inbox = { step = eraseInbox, next = 'record' },
  record = { step = eraseRecord },
}

-- Gives the part to go on with, if there is one, and then what that part's step gave.
return function(tenant, part, reached)
  local further, news = PARTS[part].step(tenant, reached)
  return further and part or PARTS[part].next, further, news
end
