-- A delivery's priority in the queue. It falls with its tenant's backlog, so that nobody waits behind another's flood.

local allowance = require('redis/allowance')
local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local keys = require('redis/keys')
local names = require('redis/names')
local pending = require('store/channels/pending')
local tenantBacklog = require('store/tenants/backlog')

local priority = {}

-- How many of a tenant's pending deliveries share a priority: of its failures and recoveries, and of all.
local ORDERED_IN_A_STEP, ANY_IN_A_STEP = 64, 8

local LEAPS_A_SECOND, LATELY_MS = 10, 24 * 3600000

local latest, hasNoLeaps = {}, {}

-- The only delivery of a channel that has lately worked need not wait for its own tenant's flood. So few may leap
-- that they are no flood themselves.
local function takeLeap(channelId, kind)
  if hasNoLeaps[kind] then
    return false
  end
  local succeededAt = tonumber(redis.pcall('HGET', keys.channel(channelId), 'succeededAt')) or 0
  if succeededAt < clock.now - LATELY_MS or pending.count(channelId) > 1 then
    return false
  end
  local leaps = keys.recent('leaps', kind)
  hasNoLeaps[kind] = allowance.waitFor(leaps, LEAPS_A_SECOND) > 0
  if not hasNoLeaps[kind] then
    allowance.spend(leaps, 1000)
  end
  return not hasNoLeaps[kind]
end

-- Counts the delivery as pending, and gives its priority.
function priority.count(delivery)
  local all, ordered = pending.add(delivery.channel, delivery.id, delivery.isOrdered)
  local number = delivery.isOrdered and 2 * math.floor(ordered / ORDERED_IN_A_STEP)
    or 2 * math.floor(all / ANY_IN_A_STEP) + 1
  return math.min(number, bullmq.LAST_PRIORITY)
end

-- The same for a new one, which does not overtake those of its tenant and kind that are still in the queue.
function priority.countNew(delivery)
  local tenant, number = names.tenantOf(delivery.channel), priority.count(delivery)
  local kind = tenantBacklog.kindOf(tenant, delivery.isOrdered)
  if not latest[kind] then
    local id = tenantBacklog.latest(kind)
    latest[kind] = id and bullmq.waitingPriority(bullmq.deliveries, id) or 0
  end
  number = latest[kind] < bullmq.LAST_PRIORITY and math.max(latest[kind], number) or number
  if number > 0 and delivery.isOrdered and takeLeap(delivery.channel, kind) then
    return 0
  end
  latest[kind] = number
  if number > 1 then
    tenantBacklog.keepLatest(kind, delivery.id)
  end
  return number
end

return priority
