-- Frees what a holder can best spare. Each function does a bounded step, and says whether it may have more to do.

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local cancelling = require('dispatch/cancelling')
local history = require('store/deliveries/history')
local keys = require('redis/keys')
local names = require('redis/names')
local notices = require('store/notices/notices')
local order = require('dispatch/order')
local piles = require('store/deliveries/piles')
local pruning = require('store/deliveries/pruning')
local record = require('store/deliveries/record')
local weighing = require('store/tenants/weighing')

local shedding = {}

local STRETCH, MOST_BYTES, MOST_OLDER = 50, 256 * 1024, 10
-- Ending a delivery takes about as long as reading this much.
local BYTES_PER_ENDING = 4096
local SUPERSEDED = {
  code = 'superseded',
  message = 'Redis was short of memory, and a newer alert or recovery of its job was waiting too.',
}

local function shedNotices(tenant, keptBytes)
  local feed = keys.notices(tenant)
  local count, bytes = redis.call('XLEN', feed), weighing.key(feed)
  return bytes > keptBytes and notices.trim(tenant, math.ceil(count * math.max(keptBytes / bytes, 0.75)))
end

-- One with a sealed copy was not refused, and waits to be retried.
local function shedRefusedJobs(keptBytes)
  local count, hasShed = bullmq.countFinished(bullmq.inbox, 'failed'), false
  for _, id in ipairs(bullmq.oldestFinished(bullmq.inbox, 'failed', '+inf', math.min(count - 1, STRETCH))) do
    local bytes = weighing.key(bullmq.jobKey(bullmq.inbox, id))
    local isSpare = bytes * count > keptBytes and bytes < MOST_BYTES
    if isSpare and not string.find(bullmq.data(bullmq.inbox, id) or '', '"sealed":', 1, true) then
      bullmq.removeFinished(bullmq.inbox, 'failed', id)
      count, hasShed = count - 1, true
    end
  end
  return hasShed
end

local function shedPile(pile, wantedBytes, keptBytes)
  local spareBytes, freed = math.min(wantedBytes, weighing.pile(pile) - keptBytes), 0
  while freed < spareBytes and not pruning.isSpent() do
    local id = piles.oldest(pile)
    if not id then
      break
    end
    freed = freed + weighing.delivery(id)
    pruning.take(pile, id)
  end
  return freed > 0
end

-- Of each kind, the latest `keptBytes` stay. The fleet's feed is everyone's, so it keeps more.
function shedding.history(holder, wantedBytes, keptBytes, keptByAll)
  local tenant = holder ~= '' and holder or nil
  if shedNotices(tenant, tenant and keptBytes or keptByAll) or not tenant and shedRefusedJobs(keptBytes) then
    return true
  end
  for _, pile in ipairs(piles.of(holder)) do
    if shedPile(pile, wantedBytes, keptBytes) then
      return true
    end
  end
  return false
end

local bytesRead = 0

local function read(id)
  local data = bullmq.data(bullmq.deliveries, id)
  bytesRead = bytesRead + #(data or '')
  return data and record.parse(id, data)
end

local function supersedeBefore(id, holder)
  local newer = record.isOrdered(record.typeOf(id)) and record.isUnfinished(id) and read(id)
  if not newer or (names.tenantOf(newer.channel) or '') ~= holder then
    return
  end
  for _, olderId in ipairs(order.oldest(newer, MOST_OLDER)) do
    local older = olderId < id and read(olderId)
    -- One that is refused would never arrive in the other's place.
    if older and (older.refusal or not newer.refusal) then
      cancelling.cancel(older, SUPERSEDED)
      bytesRead = bytesRead + BYTES_PER_ENDING
    end
  end
end

-- Leaves each job only its latest alert or recovery for a channel. Each delivery is looked at once.
function shedding.waiting(holder)
  local term = holder == '' and history.stateTerm('pending') or history.term('tenant', holder)
  local key, reached = keys.tenant('record', holder), nil
  for _, id in ipairs(history.idsAfter(term, redis.call('HGET', key, 'shedUpTo') or '', 4 * STRETCH)) do
    batch.tryInTurn(supersedeBefore, id, holder)
    reached = id
    if bytesRead >= MOST_BYTES then
      break
    end
  end
  if reached then
    redis.call('HSET', key, 'shedUpTo', reached)
  end
  return reached ~= nil
end

return shedding
