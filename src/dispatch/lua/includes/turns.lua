-- Whose turn it is. A channel with a delivery that is ready has one place: it rests until its own limit lets it go on,
-- or it stands in its tenant's lane of a room. It starts in the open room, and moves to the room of a shared limit
-- that stops it. Of all the lanes whose room is not closed, the one that was served longest ago goes next.

local changes = require('store/channels/changes')
local clock = require('redis/clock')
local keys = require('redis/keys')
local later = require('redis/later')
local line = require('dispatch/line')
local names = require('redis/names')

-- ROOMS has those that are not closed. TIMERS has when to look again at the others, and at resting channels.
local turns = { OPEN = 'open', POOL = 'pool', ROOMS = keys.dispatch('rooms'), TIMERS = changes.TIMERS }

-- By channel, its room and lane with a line break between them, or its timer.
local PLACES = keys.dispatch('places')
-- Scores are microseconds. These put a lane before all ordinary ones, and a channel behind those that have an alert.
local AHEAD, NO_ALERT, PER_ATTEMPT = -1e15, 4e15, 50e3

-- So that what works does not wait for a flood of what may not, and cannot keep that waiting for long either.
local HEAD_START, WORKED_WITHIN_MS = -10e6, 24 * 3600000

local lastScore = clock.microseconds

local function nextScore(shift)
  lastScore = lastScore + 1
  return string.format('%d', lastScore + shift)
end

function turns.roomKey(room)
  return keys.dispatch('room:' .. room)
end

function turns.laneKey(room, lane)
  return keys.dispatch('lane:' .. room .. '\n' .. lane)
end

-- A tenant has a second lane, for what goes ahead of everyone's. No tenant's id holds a tab.
function turns.laneOf(channelId, isAhead)
  return (isAhead and '\t' or '') .. (names.tenantOf(channelId) or '')
end

function turns.isAhead(lane)
  return string.sub(lane, 1, 1) == '\t'
end

local function laneScore(lane, shift)
  return nextScore(turns.isAhead(lane) and AHEAD or shift or 0)
end

local function channelScore(rank, shift)
  return nextScore(rank < line.EVERY_RUN and (shift or 0) or NO_ALERT)
end

-- About the millisecond at which a channel took its place in a lane.
function turns.timeOf(score)
  return math.floor(score % NO_ALERT / 1000)
end

function turns.timerOf(channelId)
  return 'channel:' .. channelId
end

-- Gives the room and the lane. For a channel that rests, it gives only its timer.
function turns.placeOf(channelId)
  local place = redis.call('HGET', PLACES, channelId) or nil
  local room, lane = string.match(place or '', '^(.*)\n(.*)$')
  return room or place, lane
end

-- Opens a room, or lets it take its place among the open ones by its first lane. The pool has one turn for all its
-- lanes, so that they hold up nobody.
function turns.open(room)
  local score = redis.call('ZRANGE', turns.roomKey(room), '0', '0', 'WITHSCORES')[2]
  if score then
    redis.call('ZADD', turns.ROOMS, room == turns.POOL and nextScore(0) or score, room)
  else
    redis.call('ZREM', turns.ROOMS, room)
  end
end

function turns.close(room, time)
  redis.call('ZREM', turns.ROOMS, room)
  redis.call('ZADD', turns.TIMERS, clock.text(time), room)
end

-- Takes a channel from the place that `turns.placeOf` gives. Says whether it was the last in its lane, which then goes.
function turns.leave(channelId, room, lane)
  if not room then
    return false
  end
  redis.call('HDEL', PLACES, channelId)
  if lane then
    redis.call('ZREM', turns.laneKey(room, lane), channelId)
    if redis.call('EXISTS', turns.laneKey(room, lane)) == 1 then
      return false
    end
    redis.call('ZREM', turns.roomKey(room), lane)
    if redis.call('EXISTS', turns.roomKey(room)) == 1 then
      return true
    end
    redis.call('ZREM', turns.ROOMS, room)
  end
  redis.call('ZREM', turns.TIMERS, room)
  return lane ~= nil
end

-- For a channel with no place. A lane that is in the room already keeps its score.
local function join(channelId, room, lane, score, scoreInLane)
  redis.call('HSET', PLACES, channelId, room .. '\n' .. lane)
  redis.call('ZADD', turns.laneKey(room, lane), scoreInLane, channelId)
  if redis.call('ZADD', turns.roomKey(room), 'NX', score, lane) == 0 then
    return
  elseif room == turns.OPEN then
    redis.call('ZADD', turns.ROOMS, 'LT', score, room)
  elseif room == turns.POOL then
    redis.call('ZADD', turns.ROOMS, 'NX', nextScore(0), room)
  end
end

local function joinOpen(channelId, rank, shift)
  local lane = turns.laneOf(channelId, rank == line.TEST)
  join(channelId, turns.OPEN, lane, laneScore(lane, shift), channelScore(rank, shift))
end

-- To a room in which it is to wait. It has not had its turn, so it keeps its scores. Gives what
-- `turns.leave` does.
function turns.move(channelId, room, lane, newRoom, newLane)
  local score = newLane == lane and redis.call('ZSCORE', turns.roomKey(room), lane) or laneScore(newLane)
  local scoreInLane = redis.call('ZSCORE', turns.laneKey(room, lane), channelId)
  local wasLast = turns.leave(channelId, room, lane)
  join(channelId, newRoom, newLane, score, scoreInLane)
  return wasLast
end

-- For a channel with no place.
function turns.rest(channelId, time)
  redis.call('HSET', PLACES, channelId, turns.timerOf(channelId))
  redis.call('ZADD', turns.TIMERS, clock.text(time), turns.timerOf(channelId))
end

-- Sends a channel that has been served to the back.
function turns.requeueChannel(channelId, rank, room, lane)
  later.add('ZADD', turns.laneKey(room, lane), channelScore(rank), channelId)
end

-- The more attempts a lane has under way, the further back it goes: those that end soon are then served more often.
-- Not in a limit's room, where newcomers from the open one would then take every slot.
function turns.requeueLane(room, lane, underWay)
  later.add('ZADD', turns.roomKey(room), laneScore(lane, room == turns.OPEN and underWay * PER_ATTEMPT), lane)
end

-- Puts a channel in the open room, or nowhere if it has nothing ready.
function turns.restart(channelId)
  turns.leave(channelId, turns.placeOf(channelId))
  local rank = tonumber(line.front(channelId, 1)[2])
  if line.isReady(rank) then
    joinOpen(channelId, rank)
  end
end

function turns.hasWorkedLately(channelId)
  return (tonumber(redis.pcall('HGET', keys.channel(channelId), 'succeededAt')) or 0)
    > clock.now - WORKED_WITHIN_MS
end

-- Makes sure that a channel has a place that suits a delivery which has become ready.
function turns.offer(channelId, rank)
  local room, lane = turns.placeOf(channelId)
  if not room or rank == line.TEST or rank < line.EVERY_RUN and string.find(room, '^rate:.*:everyRun$') then
    turns.leave(channelId, room, lane)
    joinOpen(channelId, rank, rank < line.EVERY_RUN and turns.hasWorkedLately(channelId) and HEAD_START)
  elseif lane and rank < line.EVERY_RUN then
    redis.call('ZADD', turns.laneKey(room, lane), 'XX', 'LT', channelScore(rank), channelId)
  end
end

return turns
