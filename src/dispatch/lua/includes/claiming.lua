-- Starts the attempts that may go now, and moves each channel that may not to where it waits.

local batch = require('redis/batch')
local bullmq = require('redis/queues/bullmq')
local channels = require('store/channels/channel')
local clock = require('redis/clock')
local health = require('store/channels/health')
local holds = require('dispatch/holds')
local ids = require('store/deliveries/ids')
local input = require('redis/request').input
local later = require('redis/later')
local limits = require('dispatch/limits')
local line = require('dispatch/line')
local moves = require('dispatch/moves')
local rates = require('dispatch/rates')
local record = require('store/deliveries/record')
local settling = require('dispatch/settling')
local turns = require('dispatch/turns')

local claiming = { claims = {} }

local QUEUE, POOL = bullmq.deliveries, { name = turns.POOL }
local ATTEMPTS_RECALLED = 8
local DEFINITION_FAULTS = { invalid_channel = true, blocked_destination = true }

-- What is left of this turn. A step is a move of a channel, and the end of a delivery that is not sent takes two.
local want, wantPooled, steps, bytes = input.want, input.wantPooled, 100, 256 * 1024
local lockMs = clock.text(input.lockMs)

local function isSpent()
  return want <= 0 or steps <= 0 or bytes <= 0
end

local function closedReasonOf(channel, isTest)
  local reason = channels.closedReason(channel, isTest)
  if not reason and not isTest and channels.isGone(channel) then
    local message = 'Not sent, as the channel is gone. ' .. cjson.decode(channel.reason).message
    return { code = 'channel_gone', message = message }
  end
  return reason
end

-- Someone is waiting for a test's result, so it does not sit out a long pause.
local function pauseReasonOf(channel, id)
  local pausedUntil = limits.pausedUntil(channel)
  if pausedUntil > record.since(id) + line.TEST_WAIT_MS then
    local message = 'Not sent, as the receiver has asked for a pause, of which %d seconds are left.'
    return { code = 'expired', message = string.format(message, math.ceil((pausedUntil - clock.now) / 1000)) }
  end
end

local function addressesTried(id)
  local addresses = {}
  for _, attempt in ipairs(bullmq.logLines(QUEUE, id, ATTEMPTS_RECALLED)) do
    addresses[#addresses + 1] = string.match(attempt, '"address":"([%x.:]+)"')
  end
  return addresses
end

local function refuse(channel, id, data, reason)
  local delivery = record.parse(id, data)
  -- A replay tries the stored channel. While there is none, what was wrong with the definition is still the cause.
  local isStillWrong = delivery.refusal and not channel.sealed and DEFINITION_FAULTS[delivery.refusal.code]
  bullmq.unpark(QUEUE, id)
  moves.fail(delivery, isStillWrong and delivery.refusal or reason)
end

-- Starts a delivery, unless there is a reason to refuse it or its job has been removed by hand.
local function take(channel, id, rank, reason)
  local data, state, spent, dueAt, replayedAt, starts, stalls, doubts, doom = unpack(
    redis.call(
      'HMGET',
      record.key(id),
      'data',
      'state',
      'spent',
      'dueAt',
      'replayedAt',
      'ats',
      'stalls',
      'doubts',
      'doom'
    )
  )
  local since = tonumber(replayedAt) or ids.microsecondsOf(id)
  bytes = bytes - #(data or '')
  -- A channel stored again under the same id does not inherit what was pending for the deleted one.
  if channel.deletedAt and since <= tonumber(channel.deletedAt) then
    reason = channels.closedReason({ id = channel.id, deletedAt = channel.deletedAt })
  end
  if not data or state then
    steps = steps - 1
    return moves.drop(channel.id, id)
  elseif reason or doom then
    steps = steps - 2
    return refuse(channel, id, data, doom and cjson.decode(doom) or reason)
  end
  local dueInMs, isPooled = (tonumber(dueAt) or 0) - clock.now, rank ~= line.TEST and limits.isPooled(channel)
  local claim = {
    id = id,
    data = data,
    starts = (tonumber(starts) or 0) + 1,
    held = limits.take(channel, id, rank),
    attemptsSpent = tonumber(spent),
    dueInMs = dueInMs > 0 and dueInMs or nil,
    triedBefore = spent and addressesTried(id) or nil,
    waiting = channel.paceMs > 0 and line.length(channel.id) or nil,
    isLastOfRation = rates.isLastOfRation(channel, rank),
    claimedAt = channel.paceMs > 0 and clock.now or nil,
    digestLimit = tonumber(channel.digestLimit),
    isPooled = isPooled or nil,
    isDoubted = doubts and true or nil,
    isSingledOut = health.isSingledOut(channel) or nil,
    hasStalled = stalls and true or nil,
    channel = {
      id = channel.id,
      revision = channel.revision,
      sealed = channel.sealed,
      learned = channel.learned,
      name = channel.name,
      paceKey = channel.paceKey,
      paceMs = channel.paceMs,
    },
  }
  bullmq.unpark(QUEUE, id)
  bullmq.activate(QUEUE, id, input.token, lockMs, claim.starts)
  claiming.claims[#claiming.claims + 1] = claim
  want, wantPooled = want - 1, wantPooled - (isPooled and 1 or 0)
end

-- What stops the channel: a shared limit, or a time until which it rests.
local function obstacleOf(channel, rank, room)
  local isTest = rank == line.TEST
  local restsUntil = not isTest and limits.restsUntil(channel)
  if restsUntil then
    return nil, restsUntil
  end
  local isLeftToPool = not isTest and limits.isPooled(channel) and (room == turns.OPEN or wantPooled <= 0)
  return limits.obstacle(channel, rank, room) or isLeftToPool and POOL or nil
end

-- Takes up to `share` from the front of a line, as long as they are of one kind. Gives the rank of the next that is
-- ready, how many it took, and what `obstacleOf` gives.
local function visit(channelId, room, share)
  local channel, front = settling.channel(channelId), line.front(channelId, share + 1)
  local isAlert = (tonumber(front[2]) or 0) < line.EVERY_RUN
  for taken = 0, share do
    local id, rank = front[2 * taken + 1], tonumber(front[2 * taken + 2])
    if not line.isReady(rank) then
      -- Nothing else would find one that was removed by hand while it was not ready.
      if id and rank < line.AWAY and not record.isUnfinished(id) then
        moves.drop(channelId, id)
      end
      return nil, taken
    end
    local isTest = rank == line.TEST
    local reason = closedReasonOf(channel, isTest) or isTest and pauseReasonOf(channel, id)
    local limit, restsUntil
    if not reason then
      limit, restsUntil = obstacleOf(channel, rank, room)
    end
    if limit or restsUntil or taken == share or isSpent() or (rank < line.EVERY_RUN) ~= isAlert then
      return rank, taken, limit, restsUntil
    end
    take(channel, id, rank, reason)
  end
end

local function failFront(channelId, fault)
  later.flush()
  local id, rank = unpack(line.front(channelId, 1))
  if line.isReady(tonumber(rank)) then
    moves.failDamaged(id, channelId, fault)
    moves.drop(channelId, id)
    return tonumber(rank)
  end
end

-- A channel whose records are damaged stops no other: its deliveries fail.
local function tryVisit(channelId, room, share)
  local isDone, rank, taken, limit, restsUntil = pcall(visit, channelId, room, share)
  if isDone then
    return rank, taken, limit, restsUntil
  end
  steps = steps - 1
  return batch.tryInTurn(failFront, channelId, batch.tryInTurn(error, rank, 0).fault).value, 1
end

-- Says whether it has left its lane empty.
local function moveOn(channelId, rank, room, lane, limit)
  local isAhead = rank == line.TEST or limit and rates.isFavoured(settling.channel(channelId))
  local newRoom = limit and limit.name or turns.OPEN
  local wasLast = turns.move(channelId, room, lane, newRoom, turns.laneOf(channelId, isAhead))
  if limit and limit ~= POOL then
    local freeAt = holds.freeAt(limit.name, limit.size)
    turns.close(limit.name, freeAt)
    if room == 'tenant:' .. lane then
      limits.keepSlot(room, limit.name, freeAt)
    end
  end
  return wasLast
end

-- Gives the room's own limit, if that has stopped a channel.
local function serveLane(room, lane, share)
  local channelIds = redis.call('ZRANGE', turns.laneKey(room, lane), '0', clock.text(share - 1))
  local isServed, isEmptied, closing, wanted = false, false, nil, want
  for _, channelId in ipairs(channelIds) do
    local rank, taken, limit, restsUntil = tryVisit(channelId, room, math.ceil(share / #channelIds))
    closing = limit and limit.name == room and limit or nil
    isServed = isServed or taken > 0 or not closing
    if not rank or restsUntil then
      steps = steps - (taken > 0 and 0 or 1)
      isEmptied = turns.leave(channelId, room, lane)
      if restsUntil then
        turns.rest(channelId, restsUntil)
      end
    elseif not closing and (limit or turns.isAhead(lane) and rank ~= line.TEST and room == turns.OPEN) then
      steps = steps - 1
      isEmptied = moveOn(channelId, rank, room, lane, limit)
    elseif taken > 0 then
      turns.requeueChannel(channelId, rank, room, lane)
    end
    if closing or isSpent() then
      break
    end
  end
  if #channelIds == 0 then
    redis.call('ZREM', turns.roomKey(room), lane)
  elseif isServed and not isEmptied then
    turns.requeueLane(room, lane, math.max(wanted - want, holds.count('tenant:' .. lane)))
  end
  return closing
end

-- The open room whose turn it is, and the score up to which its lanes are ahead of the next room's.
local function nextRoom()
  local rooms = redis.call('ZRANGE', turns.ROOMS, '0', '2', 'WITHSCORES')
  for index = 1, #rooms, 2 do
    if rooms[index] == turns.POOL and wantPooled <= 0 then
      table.remove(rooms, index)
      table.remove(rooms, index)
    end
  end
  return rooms[1],
    rooms[1] ~= turns.POOL and rooms[4] or '+inf',
    rooms[3] and redis.call('ZCARD', turns.ROOMS) - 1 or 0
end

local function serveRoom(room, lastScore, otherRooms)
  local lanes =
    redis.call('ZRANGEBYSCORE', turns.roomKey(room), '-inf', lastScore, 'LIMIT', '0', clock.text(want))
  -- The few slots of a shared limit go to its lanes one by one.
  local isScarce = room ~= turns.OPEN and redis.call('ZCARD', turns.roomKey(room)) > 1
  local share, closing =
    isScarce and 1 or math.max(1, math.floor(want / math.max(1, #lanes + otherRooms))), nil
  for _, lane in ipairs(lanes) do
    closing = serveLane(room, lane, share)
    if closing or isSpent() then
      break
    end
  end
  later.flush()
  if closing and closing ~= POOL then
    turns.close(room, holds.freeAt(room, closing.size))
  else
    turns.open(room)
  end
end

-- Says whether it has left something that may go.
function claiming.claim()
  while true do
    local room, lastScore, otherRooms = nextRoom()
    if not room or isSpent() then
      return room ~= nil
    end
    steps = steps - 0.5
    serveRoom(room, lastScore, otherRooms)
  end
end

return claiming
