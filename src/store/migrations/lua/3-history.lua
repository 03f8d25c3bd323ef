-- Puts each finished delivery on its holder's pile. The cursor is a state and an id.
-- Input:  as in store/migrations/progress
-- Output: the same

local bullmq = require('redis/queues/bullmq')
local progress = require('store/migrations/progress')

local key, QUEUE = progress.key, bullmq.deliveries
local STRETCH, MOST_BYTES = 200, 256 * 1024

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
  local state, after = string.match(cursor ~= '' and cursor or 'delivered ', '^(%a+) (.*)$')
  local ids, bytes =
    redis.call('ZRANGEBYLEX', key('history:' .. state), '(' .. after, '+', 'LIMIT', 0, STRETCH), 0
  for index, id in ipairs(ids) do
    local text = bullmq.data(QUEUE, id) or ''
    pcall(pileUp, id, state, text)
    bytes = bytes + #text
    if bytes > MOST_BYTES or index == #ids then
      return state .. ' ' .. id
    end
  end
  return state == 'delivered' and 'failed ' or nil
end)
