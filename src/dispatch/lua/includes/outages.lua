-- While the mail relay or a provider refuses us, a gap is kept between the attempts of its channel type. Each refusal
-- doubles the gap and each success shortens it, so one delivery probes an outage, and a throttle is given less.
-- A refusal that may be about one address or message has a gap of its own, for only the channels that have met one.

local clock = require('redis/clock')
local health = require('store/channels/health')
local holds = require('dispatch/holds')
local keys = require('redis/keys')

-- NOTE starts what Bull Board shows of a delivery that was put off.
local outages = { NOTE = 'Waiting, not failed: ' }

local FIRST_GAP_MS, SECOND_GAP_MS, LONGEST_GAP_MS, KEPT_MS = 100, 1000, 45000, 3600000
local EASING, LONGEST_EASED_MS, SHORTEST_GAP_MS = 0.8, 500, 20

local known = {}

-- `name` is its limit's. `cause` is empty unless the latest news is a refusal.
local function read(channelType, isInDoubt)
  local name = 'outage:' .. channelType .. (isInDoubt and ':doubted' or '')
  if not known[name] then
    local stored = redis.call('GET', keys.allowance('outage', name))
    known[name] = stored and cjson.decode(stored) or { name = name, gapMs = 0, cause = '', slowedAt = 0 }
  end
  return known[name]
end

local function save(outage)
  redis.call(
    'SET',
    keys.allowance('outage', outage.name),
    cjson.encode(outage),
    'PX',
    clock.lifetime(KEPT_MS)
  )
end

-- Those whose gaps the channel keeps.
function outages.of(channel)
  return {
    read(channel.provider),
    channel.doubts and not health.isSingledOut(channel) and read(channel.provider, true) or nil,
  }
end

-- In these two, an attempt that began before the gap last grew is old news.

-- Says whether it tells against its channel: it is the first since a success, and that one had not been put off too.
function outages.recordRefusal(channelType, report)
  local outage = read(channelType, report.extent == 'unknown')
  local isFirst = outage.cause == ''
  if report.claimedAt >= outage.slowedAt then
    outage.gapMs =
      math.min(math.max(2 * outage.gapMs, isFirst and FIRST_GAP_MS or SECOND_GAP_MS), LONGEST_GAP_MS)
    outage.cause, outage.slowedAt = report.waitsFor, clock.now + 1
    holds.takeFor(outage.name, holds.PAUSE, outage.gapMs)
    save(outage)
    return isFirst and not outage.wasShared
  end
end

-- `wake` is given the limit of each outage that this ends.
function outages.recordSuccess(channelType, report, wake)
  for _, outage in ipairs({ read(channelType), read(channelType, true) }) do
    if outage.gapMs > 0 and report.claimedAt >= outage.slowedAt then
      local gapMs = math.floor(math.min(outage.gapMs * EASING, LONGEST_EASED_MS))
      outage.gapMs, outage.wasShared = gapMs < SHORTEST_GAP_MS and 0 or gapMs, report.starts > 1
      if outage.cause ~= '' then
        outage.cause = ''
        redis.call('DEL', keys.holds(outage.name))
        holds.takeFor(outage.name, holds.PAUSE, outage.gapMs)
        wake(outage.name)
      end
      save(outage)
    end
  end
end

return outages
