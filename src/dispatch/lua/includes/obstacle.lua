-- What stops a channel's delivery of some rank from going now. It changes nothing.

local clock = require('redis/clock')
local covered = require('dispatch/covered')
local line = require('dispatch/line')
local pace = require('store/channels/pace')
local shareLine = require('dispatch/share-line')
local slots = require('dispatch/slots')
local turns = require('dispatch/turns')

local obstacle = {}

-- Gives `{ kind, waitMs? }`, with a kind of `slot`, `time` or `turn`. Or nothing, and how many may go. A test send
-- waits only for the pace.
function obstacle.ofChannel(channel, rank, limits)
  local isTest = rank == line.TEST_RANK
  local free = isTest and 1 or slots.freeInChannel(channel, limits)
  local isPaced = channel.paceMs > 0
  if free <= 0 or (isPaced and covered.isHolding(channel.id)) then
    return { kind = 'slot' }
  end
  local probeAt = not isTest and tonumber(channel.probeAt) or 0
  local waitMs = math.max(probeAt - clock.now, pace.providerWait(channel))
  if waitMs > 0 then
    return { kind = 'time', waitMs = waitMs }
  end
  waitMs = pace.destinationWait(channel)
  if (isPaced or waitMs > 0) and turns.isAnotherFirst(channel, rank) then
    return { kind = 'turn' }
  elseif waitMs > 0 then
    return { kind = 'turn', waitMs = waitMs }
  end
  return nil, isPaced and 1 or free
end

-- How many may go, the channel's shares counted too.
function obstacle.room(channel, rank, shares, limits)
  local _, room = obstacle.ofChannel(channel, rank, limits)
  return room and math.min(room, (shareLine.room(channel.id, shares, limits))) or 0
end

return obstacle
