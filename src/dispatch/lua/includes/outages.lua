-- While the mail relay or a provider refuses us, a gap is kept between the attempts of its channel type. Each refusal
-- doubles the gap and each success shortens it, so one delivery probes an outage, and a throttle is given less.

local clock = require('redis/clock')
local holds = require('dispatch/holds')
local keys = require('redis/keys')

-- NOTE starts what Bull Board shows of a delivery that was put off.
local outages = { KEPT_MS = 24 * 3600000, NOTE = 'Waiting, not failed: ' }

local FIRST_GAP_MS, SECOND_GAP_MS, LONGEST_GAP_MS = 100, 1000, 45000
local EASING, LONGEST_EASED_MS, SHORTEST_GAP_MS = 0.8, 500, 20

local known = {}

-- `name` is its limit's. `cause` is empty unless the latest news is a refusal. `workedAt` is the start of a success.
function outages.read(channelType)
  if not known[channelType] then
    local key = keys.allowance('outage', channelType)
    local stored = redis.call('GET', key)
    known[channelType] = stored and cjson.decode(stored)
      or { name = 'outage:' .. channelType, gapMs = 0, cause = '', slowedAt = 0, workedAt = 0 }
  end
  return known[channelType]
end

local function save(channelType)
  local text = cjson.encode(known[channelType])
  redis.call('SET', keys.allowance('outage', channelType), text, 'PX', clock.lifetime(outages.KEPT_MS))
end

-- In these two, an attempt that began before the gap last grew is old news.

function outages.recordRefusal(channelType, report)
  local outage = outages.read(channelType)
  if report.claimedAt >= outage.slowedAt then
    local least = outage.cause == '' and FIRST_GAP_MS or SECOND_GAP_MS
    outage.gapMs = math.min(math.max(2 * outage.gapMs, least), LONGEST_GAP_MS)
    outage.cause, outage.slowedAt = report.waitsFor, clock.now + 1
    holds.takeFor(outage.name, holds.PAUSE, math.max(outage.gapMs, report.pauseMs or 0))
    save(channelType)
  end
end

-- Gives the limit's name if that has ended an outage.
function outages.recordSuccess(channelType, claimedAt)
  local outage, isOver = outages.read(channelType), false
  if claimedAt <= outage.workedAt then
    return
  elseif claimedAt >= outage.slowedAt then
    local gapMs = math.floor(math.min(outage.gapMs * EASING, LONGEST_EASED_MS))
    isOver, outage.cause, outage.gapMs = outage.cause ~= '', '', gapMs < SHORTEST_GAP_MS and 0 or gapMs
  end
  outage.workedAt = claimedAt
  save(channelType)
  if isOver then
    redis.call('DEL', keys.holds(outage.name))
    holds.takeFor(outage.name, holds.PAUSE, outage.gapMs)
    return outage.name
  end
end

return outages
