-- Keeps one channel's every-run events from filling Redis. A channel's backlog is what is pending for it or, if
-- that is more, all that is kept of what it was sent since it last worked: failed deliveries take memory too.

local clock = require('redis/clock')
local health = require('store/channels/health')
local history = require('store/deliveries/history')
local holdings = require('store/tenants/holdings')
local ids = require('store/deliveries/ids')
local keys = require('redis/keys')
local line = require('dispatch/line')
local names = require('redis/names')

local backlog = {}

-- Of a backlog whose tenant is past its share.
local SHORT_BYTES = 16000
-- A channel whose backlog has all failed gets one event this often, by which it can show that it works again.
local PROBE_AFTER_MS = 10 * 60000
local NAMED_FOR_MS = 5 * 60000

-- Each is read once, and what this script has admitted is added to it.
local fleetCount, keptCounts, counts = nil, {}, {}
local fleetAdded, added, isNamed = 0, {}, {}

-- Nearly always the whole fleet, or else the channel's whole history, is less than one backlog may be.
local function isSurelyBelow(channelId, most)
  fleetCount = fleetCount
    or redis.call('ZCARD', keys.history('pending')) + redis.call('ZCARD', keys.history('failed'))
  if fleetCount + fleetAdded < most then
    return true
  end
  keptCounts[channelId] = keptCounts[channelId]
    or history.countSince(history.term('channel', channelId), ids.at(0))
  return keptCounts[channelId] + (added[channelId] or 0) < most
end

local function backlogOf(channelId)
  local sinceItWorked =
    history.countSince(history.term('channel', channelId), ids.at(health.lastMendedAt(channelId)))
  return math.max(line.length(channelId), sinceItWorked)
end

local function isProbeDue(channelId)
  local lately = ids.at(clock.microseconds - PROBE_AFTER_MS * 1000)
  return history.countSince(history.term('channel', channelId), lately) == 0 and line.length(channelId) == 0
end

local function name(channelId)
  if not isNamed[channelId] then
    isNamed[channelId] = true
    redis.call('ZADD', keys.channels('full'), clock.now + NAMED_FOR_MS, channelId)
    redis.call('PEXPIRE', keys.channels('full'), clock.lifetime(NAMED_FOR_MS))
  end
end

local function refusalOf(channelId, count, isShortOfMemory)
  local cause = isShortOfMemory and 'and Redis is short of memory' or 'which is the limit'
  local advice = 'Its failures and recoveries are still taken. Mend the channel, or send it fewer events.'
  local message =
    string.format('Channel %s has %d undelivered, %s. %s', names.idOf(channelId), count, cause, advice)
  return { code = 'backlog_full', message = message }
end

-- Gives the reason if the channel has no room for one more delivery of this size, and otherwise counts it.
function backlog.admit(channelId, bytes, mostPerChannel)
  local tenant = names.tenantOf(channelId)
  local refusal = holdings.refusalOf(tenant)
  if refusal then
    return refusal
  end
  local most =
    math.min(mostPerChannel, holdings.isPast('waiting', tenant) and SHORT_BYTES / bytes or math.huge)
  if not isSurelyBelow(channelId, most) then
    counts[channelId] = counts[channelId] or backlogOf(channelId) - (added[channelId] or 0)
    local count = counts[channelId] + (added[channelId] or 0)
    if count >= most and (isNamed[channelId] or not isProbeDue(channelId)) then
      name(channelId)
      return refusalOf(channelId, count, most < mostPerChannel)
    end
  end
  fleetAdded, added[channelId] = fleetAdded + 1, (added[channelId] or 0) + 1
end

return backlog
