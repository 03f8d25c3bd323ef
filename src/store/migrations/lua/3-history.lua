-- Puts each finished delivery on its holder's pile.
-- Input:  as in store/migrations/progress
-- Output: the same

local bullmq = require('redis/queues/bullmq')
local progress = require('store/migrations/progress')
local walks = require('store/migrations/walks')

local key, QUEUE = progress.key, bullmq.deliveries
local STRETCH = 200

local function pileUp(id, state, text)
  local data = cjson.decode(text)
  local isAlert = data.isTest or data.event.type == 'job.failed' or data.event.type == 'job.recovered'
  local name = state .. (isAlert and ':alerts:' or ':runs:') .. (data.tenant or '')
  redis.call('ZADD', key('history:' .. name), bullmq.finishedAt(QUEUE, id) or 0, id)
  if state == 'delivered' then
    redis.call('ZADD', key('history:piles'), 'inf', name)
  end
end

return progress.run(function(cursor)
  return walks.history({ 'delivered', 'failed' }, cursor, STRETCH, function(id, text, state)
    pcall(pileUp, id, state, text)
  end)
end)
