-- The delivery that each event and channel led to. They are spread over 4,096 sorted sets by digest, as a key for
-- each would take four times the memory.

local clock = require('redis/clock')
local ids = require('store/deliveries/ids')
local keys = require('redis/keys')

local seen = {}

local KEPT_MS = ids.DEDUPLICATION_MS
-- A set is trimmed, and has its life renewed, at most this often.
local TRIM_MS = 60000
local LEAST_LIFETIME = tonumber(clock.lifetime(KEPT_MS))

-- An entry is looked for and then remembered, and making it takes a digest.
local latest = {}

-- A refusal is remembered apart, so that the event still goes out when it comes again with the channel mended.
function seen.entry(eventId, channelId, refusal)
  local text = eventId .. '\n' .. channelId .. (refusal and '\n' .. refusal.message or '')
  if text ~= latest.text then
    local digest = redis.sha1hex(text)
    latest = { text = text, key = keys.seen(string.sub(digest, 1, 3)), member = string.sub(digest, 4, 22) }
  end
  return latest
end

-- What is left from before the erasure of the event's tenant does not count.
function seen.deliveryOf(entry, erasedAt)
  local time = tonumber(redis.call('ZSCORE', entry.key, entry.member))
  return time and time > math.max(clock.microseconds - KEPT_MS * 1000, erasedAt) and ids.at(time) or nil
end

function seen.forget(entry)
  redis.call('ZREM', entry.key, entry.member)
end

function seen.remember(entry, deliveryId)
  redis.call('ZADD', entry.key, string.format('%d', ids.microsecondsOf(deliveryId)), entry.member)
  if redis.call('PTTL', entry.key) < LEAST_LIFETIME then
    redis.call('ZREMRANGEBYSCORE', entry.key, '-inf', clock.text(clock.microseconds - KEPT_MS * 1000))
    redis.call('PEXPIRE', entry.key, clock.lifetime(KEPT_MS + TRIM_MS))
  end
end

return seen
