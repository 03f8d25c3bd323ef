-- Waking whoever is next. A script notes each channel whose line may be able to move, and ends with `wakeNoted`,
-- so that many calls about one channel look at its line once. Repeating it changes nothing, but heals a lost wake-up.

local batch = require('runtime/batch')
local bullmq = require('queues/bullmq')
local channels = require('channels/channel')
local clock = require('runtime/clock')
local line = require('gate/line')
local obstacle = require('gate/obstacle')
local rates = require('gate/rates')
local record = require('deliveries/record')
local shareLine = require('gate/share-line')
local slots = require('gate/slots')
local turns = require('gate/turns')

local waking = {}

-- The sweep takes the channels that are left over, and each delivery that starts wakes more of its line.
local MOST_CHANNELS = 200
local MOST_WOKEN_IN_A_LINE = 16
-- A timed wake-up must not come a moment too early, only to be sent back.
local MARGIN_MS = 5

local MOST_CROSSINGS = 30
local HAS_WORKED_LATELY = { hour = true, day = true }

local noted, isNoted, crossings = {}, {}, 0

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

local function standingOf(channel)
  if slots.isUnwell(channel) or channel.goneUntil then
    return 'unwell'
  end
  local hours = channel.succeededAt and (clock.now - channel.succeededAt) / 3600000
  return not hours and 'unknown' or hours < 1 and 'hour' or hours < 24 and 'day' or 'earlier'
end

-- Tenants take turns. So do a tenant's alerts and its other events, and its channels by when they last worked.
local function flowOf(channel, rank)
  local kind = rank == line.TEST_RANK and 'test' or line.isIncident(rank) and 'alert' or 'run'
  return kind .. ' ' .. standingOf(channel) .. ' ' .. (channel.tenant or '')
end

local function leaveShares(channelId, limits)
  waking.noteShares({ shareLine.leave(channelId) }, limits)
end

local function isAmong(shares, wanted)
  for _, share in ipairs(shares) do
    if share == wanted then
      return true
    end
  end
end

-- Lines the channel up for a share that has no room, and it keeps that place until it starts or another stops it.
-- Gives how many slots it may take and, if it is known, the wait for one.
local function claimShares(channel, rank, limits)
  local shares, flow = slots.sharesOf(channel, limits, rank == line.TEST_RANK), flowOf(channel, rank)
  local place, heldFlow = shareLine.placeOf(channel.id)
  if place and (heldFlow ~= flow or not isAmong(shares, place)) then
    leaveShares(channel.id, limits)
    place = nil
  end
  local room, blocker = shareLine.room(channel.id, shares, limits)
  while blocker and blocker ~= place do
    -- When two shares are full by turns, all that wait for one would cross to the other each time.
    local left = shareLine.leave(channel.id)
    crossings = crossings + (left and 1 or 0)
    waking.noteShares({ crossings <= MOST_CROSSINGS and left or nil }, limits)
    shareLine.join(
      channel.id,
      blocker,
      flow,
      HAS_WORKED_LATELY[standingOf(channel)] and rates.isSlowed(blocker)
    )
    place, room, blocker = blocker, shareLine.room(channel.id, shares, limits)
  end
  return room, blocker and rates.isRate(blocker) and rates.waitFor(blocker, 1 - room)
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
    local room
    room, waitMs = claimShares(channel, rank, limits)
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
    leaveShares(channelId, limits)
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
