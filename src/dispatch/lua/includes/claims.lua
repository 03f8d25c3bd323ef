-- Which share a channel lines up for, and in which flow.

local clock = require('redis/clock')
local line = require('dispatch/line')
local rates = require('dispatch/rates')
local shareLine = require('dispatch/share-line')
local slots = require('dispatch/slots')

-- When two shares are full by turns, all that wait for one would otherwise cross to the other each time.
local MOST_CROSSINGS = 30
local HAS_WORKED_LATELY = { hour = true, day = true }

local crossings = 0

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

local function isAmong(shares, wanted)
  for _, share in ipairs(shares) do
    if share == wanted then
      return true
    end
  end
end

-- Lines the channel up for a share that has no room, and it keeps that place until it starts or another stops it.
-- Gives how many slots it may take, the wait for one if that is known, and the shares whose next is to be told.
return function(channel, rank, limits)
  local shares, flow = slots.sharesOf(channel, limits, rank == line.TEST_RANK), flowOf(channel, rank)
  local place, heldFlow = shareLine.placeOf(channel.id)
  local left = {}
  if place and (heldFlow ~= flow or not isAmong(shares, place)) then
    left[1], place = shareLine.leave(channel.id), nil
  end
  local room, blocker = shareLine.room(channel.id, shares, limits)
  while blocker and blocker ~= place do
    if shareLine.leave(channel.id) and crossings < MOST_CROSSINGS then
      left[#left + 1], crossings = place, crossings + 1
    end
    local isAhead = HAS_WORKED_LATELY[standingOf(channel)] and rates.hasInvalidLately(blocker)
    shareLine.join(channel.id, blocker, flow, isAhead)
    place, room, blocker = blocker, shareLine.room(channel.id, shares, limits)
  end
  return room, blocker and rates.isRate(blocker) and rates.waitFor(blocker, 1 - room), left
end
