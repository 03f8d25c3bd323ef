-- Removes finished deliveries. BullMQ's own retention would leave their index entries behind.

local bullmq = require('redis/queues/bullmq')
local history = require('store/deliveries/history')
local holdings = require('store/tenants/holdings')
local ids = require('store/deliveries/ids')
local keys = require('redis/keys')
local piles = require('store/deliveries/piles')
local record = require('store/deliveries/record')
local superseded = require('store/deliveries/superseded')

local pruning = { ENDINGS = { delivered = 'completed', failed = 'failed' }, MOST_JOBS = 100 }

local jobsLeft, bytesLeft = pruning.MOST_JOBS, 256 * 1024

-- Whether this script has done all that it may.
function pruning.isSpent()
  return jobsLeft <= 0 or bytesLeft <= 0
end

local function unindex(id, text, state)
  local delivery = record.parse(id, text)
  local pile = piles.holding(delivery, state)
  history.removeTerms(delivery)
  superseded.forget(delivery)
  piles.removeUpTo(pile, id)
  holdings.touch(pile.holder ~= '' and pile.holder)
  holdings.leaveSeen(pile.holder, ids.millisecondsOf(id))
end

function pruning.remove(state, id)
  -- Someone else's job is in no index. A damaged one does not say where its entries are, and leaves them to tidy.
  if redis.call('ZREM', keys.history(state), id) == 1 then
    local text = bullmq.data(bullmq.deliveries, id) or ''
    bytesLeft = bytesLeft - #text
    pcall(unindex, id, text, state)
  end
  jobsLeft = jobsLeft - 1
  bullmq.removeFinished(bullmq.deliveries, pruning.ENDINGS[state], id)
end

-- For the oldest of a pile, which may have been replayed since.
function pruning.take(pile, id)
  piles.removeUpTo(pile, id)
  if history.isIn(pile.state, id) and bullmq.finishedAt(bullmq.deliveries, id) then
    pruning.remove(pile.state, id)
  else
    jobsLeft = jobsLeft - 1
  end
end

return pruning
