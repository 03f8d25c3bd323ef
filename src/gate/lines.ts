import type { z } from 'zod';
import { channelLua } from '../channels/record.js';
import { deliveryLua, type Placement } from '../deliveries/job.js';
import { defineBatchedScript } from '../runtime/batched-script.js';
import type { Script } from '../runtime/script.js';

export const RECENT_SUCCESS_MS = 60_000;
export const SWEEP_AFTER_MS = 2000;

// Added to the rank of every-run events, which is otherwise a time in microseconds.
const BEHIND_INCIDENTS = 4e15;
// Added to the rank of retries, so that messages which a receiver cannot take do not hold up new ones.
const BEHIND_UNTRIED = 6 * 3600e6;
// A timed wake-up must not come a moment too early, only to be sent back.
const WAKE_MARGIN_MS = 5;
const REFUSALS_AT_ONCE = 16;

/** What every script that moves the lines needs to be told. */
export interface GateContext {
  channelConcurrency: number;
  /** BullMQ times delays by the workers' clock, not by Redis's. */
  workerClock: number;
}

export interface GateDelivery extends Placement {
  id: string;
}

/**
 * Who waits for what; docs/gate.md tells it in prose. A delivery waits in its channel's line. A channel with a
 * line may itself wait, for its turn at a destination or for a slot in the pool that suspect channels share.
 * `advance` wakes whoever is next. It changes nothing when repeated, so repeating it heals a lost wake-up.
 */
export const linesLua = `${channelLua}${deliveryLua}
local watched, turnOwners = gateKey('fleet', 'watched'), gateKey('fleet', 'turns')
local poolLeases, poolLine = gateKey('fleet', 'pool-leases'), gateKey('fleet', 'pool-line')

local function rankOf(isOrdered, time) return isOrdered and time or time + ${BEHIND_INCIDENTS} end

local function retryRankOf(isOrdered) return rankOf(isOrdered, microseconds + ${BEHIND_UNTRIED}) end

local function incidentsInLine(channelId) return call('ZCOUNT', gateKey('line', channelId), '0', '${BEHIND_INCIDENTS}') end

local function joinLine(channelId, id, rank)
  call('ZREM', gateKey('backoff', channelId), id)
  call('ZADD', gateKey('line', channelId), 'NX', rank, id)
  call('ZADD', watched, 'NX', now + ${SWEEP_AFTER_MS}, channelId)
  call('HSET', queueKey(id), 'heldBy', 'channel')
end

-- Ends the backoff of all of a channel's deliveries.
local function flush(channelId)
  local line, backoff = gateKey('line', channelId), gateKey('backoff', channelId)
  if call('EXISTS', backoff) == 0 then return end
  call('ZUNIONSTORE', line, 2, line, backoff, 'AGGREGATE', 'MIN')
  call('UNLINK', backoff)
  call('ZADD', watched, 'NX', now + ${SWEEP_AFTER_MS}, channelId)
end

local function isGone(channel) return (tonumber(channel.goneUntil) or 0) > now end

local function freePoolSlots()
  local slots = tonumber(call('GET', fleetKey('slots'))) or 0
  return math.max(1, math.floor(slots / 2)) - call('ZCOUNT', poolLeases, now, '+inf')
end

-- What stops the channel's delivery of this rank from going now, and for how long if that is known.
-- With no obstacle, the second result is how many may go.
local function obstacleOf(channel, rank)
  local isPaced = channel.paceMs > 0
  local isProven = (tonumber(channel.succeededAt) or 0) > now - ${RECENT_SUCCESS_MS}
  local free = (isProven and input.channelConcurrency or 1) - call('ZCOUNT', gateKey('leases', channel.id), now, '+inf')
  if free <= 0 then return 'slot' end

  local wait = (tonumber(channel.probeAt) or 0) - now
  if isPaced then wait = math.max(wait, call('PTTL', gateKey('provider-pause', channel.type))) end
  if wait > 0 then return 'time', wait end

  wait = call('PTTL', gateKey('pause', channel.paceKey))
  if isPaced then wait = math.max(wait, call('PTTL', gateKey('busy', channel.paceKey))) end
  if isPaced or wait > 0 then
    local first = call('ZRANGE', gateKey('turn', channel.paceKey), 0, 0, 'WITHSCORES')
    local firstRank = tonumber(first[2]) or math.huge
    if firstRank < rank or (firstRank == rank and first[1] ~= channel.id) then return 'turn' end
    if wait > 0 then return 'turn', wait end
  end

  if channel.failures > 0 then
    local ahead = call('ZRANK', poolLine, channel.id) or call('ZCARD', poolLine)
    if ahead >= freePoolSlots() then return 'pool' end
  end
  return nil, isPaced and 1 or free
end

local function nextAtDestination(paceKey) return call('ZRANGE', gateKey('turn', paceKey), 0, 0)[1] end

local function nextInPool()
  local free = freePoolSlots()
  if free > 0 then return call('ZRANGE', poolLine, free - 1, free - 1)[1] end
end

-- Wakes the front of one channel's line, and files the channel under what it waits for.
-- A place that it gives up goes to another channel, which is handed to \`later\`.
local function advanceChannel(channelId, later)
  if not call('ZSCORE', watched, channelId) then return end
  local line = gateKey('line', channelId)
  local front = call('ZRANGE', line, 0, 0, 'WITHSCORES')
  if not front[1] then call('ZREM', watched, channelId) end

  local turn, wantedTurn, wantsPool = call('HGET', turnOwners, channelId), nil, false
  if front[1] then
    local channel, rank = readChannel(channelId), tonumber(front[2])
    local obstacle, amount = nil, ${REFUSALS_AT_ONCE}
    if not closedReason(channel) and not isGone(channel) then
      if turn then call('ZADD', gateKey('turn', turn), rank, channelId) end
      obstacle, amount = obstacleOf(channel, rank)
      local isNext = obstacle == nil or obstacle == 'pool'
      if obstacle == 'turn' or (isNext and channel.paceMs > 0) then wantedTurn = channel.paceKey end
      wantsPool = isNext and channel.failures > 0
    end
    if not obstacle then
      for _, id in ipairs(call('ZRANGE', line, 0, amount - 1)) do wake(id) end
    elseif amount then
      wake(front[1], amount + ${WAKE_MARGIN_MS})
    end
  end

  if turn and turn ~= wantedTurn then
    call('ZREM', gateKey('turn', turn), channelId)
    call('HDEL', turnOwners, channelId)
  end
  if wantedTurn and wantedTurn ~= turn then
    call('ZADD', gateKey('turn', wantedTurn), front[2], channelId)
    call('HSET', turnOwners, channelId, wantedTurn)
  end
  local rival = turn and nextAtDestination(turn)
  if rival and rival ~= channelId then later(rival) end
  if wantsPool then
    call('ZADD', poolLine, 'NX', microseconds, channelId)
  elseif call('ZREM', poolLine, channelId) == 1 then
    later(nextInPool())
  end
end

-- \`advance\` only takes note, so that a batch of calls about one channel moves its line once, in \`moveLines\`.
local noted, isNoted = {}, {}

local function advance(channelId)
  if not channelId or isNoted[channelId] then return end
  isNoted[channelId] = true
  table.insert(noted, channelId)
end

local function moveLines()
  -- Bounded so as not to hold Redis up; the sweep takes what is left.
  for position = 1, 1000 do
    local channelId = noted[position]
    if not channelId then return end
    isNoted[channelId] = nil
    advanceChannel(channelId, advance)
  end
end
`;

/** A batched script that may note lines to advance. */
export function defineGateScript<Input extends GateContext, Output>(
  output: z.ZodType<Output>,
  library: string,
  lua: string,
): Script<Input, Output> {
  return defineBatchedScript(output, { before: library, each: lua, after: 'moveLines()' });
}
