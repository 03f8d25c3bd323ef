-- In format 2, what a digest had covered was listed by channel until it had been ended. Now each job says so itself.
-- Input:  as in store/migrations/progress
-- Output: the same

local bullmq = require('redis/queues/bullmq')
local progress = require('store/migrations/progress')

local key, QUEUE = progress.key, bullmq.deliveries
local STRETCH = 200

local function cover(text, digestText)
  local id, digest = cjson.decode(text).id, cjson.decode(digestText)
  if bullmq.exists(QUEUE, id) and redis.call('HEXISTS', key('deliveries:' .. id), 'state') == 0 then
    redis.call('HSET', key('deliveries:' .. id), 'digest', digest.id)
    bullmq.log(QUEUE, id, digest.attempt, math.huge)
  end
end

return progress.run(function()
  -- These have ended, and may have gone to sleep since.
  local held = redis.call('SPOP', key('gate:fleet:held'), STRETCH)
  for _, id in ipairs(held) do
    bullmq.promote(QUEUE, id)
  end
  local channelId, digest = unpack(redis.call('HRANDFIELD', key('gate:fleet:digests'), 1, 'WITHVALUES'))
  local covered = channelId and redis.call('LPOP', key('gate:covered:' .. channelId), STRETCH)
  for _, text in ipairs(covered or {}) do
    pcall(cover, text, digest)
  end
  if channelId and not covered then
    redis.call('HDEL', key('gate:fleet:digests'), channelId)
  end
  return (channelId or #held > 0) and '' or nil
end)
