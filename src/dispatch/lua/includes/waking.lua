-- Waking whoever is next. A script notes each channel whose line may be able to move, and ends with `wakeNoted`,
-- so that many calls about one channel look at its line once. Repeating it changes nothing, but heals a lost wake-up.

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local channels = require('store/channels/channel')
local claimShares = require('dispatch/claims')
local line = require('dispatch/line')
local obstacle = require('dispatch/obstacle')
local record = require('store/deliveries/record')
local shareLine = require('dispatch/share-line')
local turns = require('dispatch/turns')

local waking = {}

-- The sweep takes the channels that are left over, and each delivery that starts wakes more of its line.
local MOST_CHANNELS = 200
local MOST_WOKEN_IN_A_LINE = 16
-- A timed wake-up must not come a moment too early, only to be sent back.
local MARGIN_MS = 5

local noted, isNoted = {}, {}

function waking.note(channelId)
  if channelId and not isNoted[channelId] then
    isNoted[channelId] = true
    table.insert(noted, channelId)
  end
end

function waking.noteShares(shares, limits)
  for _, share in ipairs(shares) do
    for _, channelId in ipairs(shareLine.next(share, limits)) do
      waking.note(channelId)
    end
  end
end

local function wakeFirst(channelId, count, priority)
  for _, id in ipairs(count > 0 and line.first(channelId, math.min(count, MOST_WOKEN_IN_A_LINE)) or {}) do
    record.wake(id, nil, priority)
  end
end

-- Gives the pace key at which the channel is to wait for a turn, and whether it is lined up for its shares.
local function wakeFront(channelId, frontId, rank, limits)
  local channel = channels.read(channelId)
  local isTest = rank == line.TEST_RANK
  if channels.closedReason(channel, isTest) or (channels.isGone(channel) and not isTest) then
    -- They are woken only to fail, and no share holds them back from flooding the queue.
    wakeFirst(channelId, MOST_WOKEN_IN_A_LINE, not isTest and bullmq.LAST_PRIORITY)
    return nil, false
  end
  local found, free = obstacle.ofChannel(channel, rank, limits)
  local waitMs = found and found.waitMs
  if not found then
    local room, left
    room, waitMs, left = claimShares(channel, rank, limits)
    waking.noteShares(left, limits)
    wakeFirst(channelId, math.min(free, room))
  end
  if waitMs then
    record.wake(frontId, waitMs + MARGIN_MS)
  end
  local wantsTurn = found and found.kind == 'turn' or not found and channel.paceMs > 0
  return wantsTurn and channel.paceKey or nil, not found
end

-- A place that the channel gives up, at a destination or for a share, goes to the next.
local function moveLine(channelId, limits)
  if not redis.call('ZSCORE', line.WATCHED, channelId) then
    return
  end
  local frontId, rank = line.front(channelId)
  local place, wantedPlace, wantsShares = turns.placeOf(channelId), nil, false
  if frontId then
    if place then
      turns.wait(channelId, place, rank)
    end
    wantedPlace, wantsShares = wakeFront(channelId, frontId, rank, limits)
  else
    redis.call('ZREM', line.WATCHED, channelId)
  end

  if place and place ~= wantedPlace then
    turns.leave(channelId, place)
  end
  if wantedPlace and wantedPlace ~= place then
    turns.wait(channelId, wantedPlace, rank)
  end
  local rival = place and turns.next(place)
  if rival ~= channelId then
    waking.note(rival)
  end
  if not wantsShares then
    waking.noteShares({ shareLine.leave(channelId) }, limits)
  end
end

-- A channel whose keys are damaged stops no other. Its front is woken, to meet the same fault and report it.
function waking.wakeNoted(limits)
  for position = 1, MOST_CHANNELS do
    local channelId = noted[position]
    if not channelId then
      return
    end
    isNoted[channelId] = nil
    if batch.try(moveLine, channelId, limits).fault then
      batch.try(wakeFirst, channelId, 1)
    end
  end
end

return waking
