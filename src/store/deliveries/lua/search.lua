-- Finds ids in one stretch of the history. It walks the shortest matching index, and looks each id up in the others.
-- Input:  terms: { tenant?, channel?, job?, event? }, state?, since? and until?: wall times,
--         cursor?: the id to go on from, isOldestFirst, limit
-- Output: ids; reached?: the last id that it looked at, if there may be more

local clock = require('redis/clock')
local history = require('store/deliveries/history')
local ids = require('store/deliveries/ids')
local input = require('redis/request').input

-- When several terms must match, so that a rare match does not take a call for every few ids.
local LEAST_STRETCH = 500

local function idAt(wallTime, shift)
  return ids.at(math.max(0, math.min(clock.fromWall(wallTime) * 1000 + shift, 16 ^ 13 - 1)))
end

-- Both are left out.
local above = input.since and idAt(input.since, -1) or 'd'
local below = input['until'] and idAt(input['until'], 1000) or 'e'
if input.cursor and input.isOldestFirst then
  above = input.cursor > above and input.cursor or above
elseif input.cursor then
  below = input.cursor < below and input.cursor or below
end

local function idsOf(term, count)
  return history.idsBetween(term, above, below, count, not input.isOldestFirst)
end

local function idsOfEveryState(count)
  local found = {}
  for _, state in ipairs(history.STATES) do
    for _, id in ipairs(idsOf(history.stateTerm(state), count)) do
      table.insert(found, id)
    end
  end
  table.sort(found, not input.isOldestFirst and function(left, right)
    return left > right
  end or nil)
  return found
end

local function takeShortest(terms)
  for _, term in ipairs(terms) do
    term.size = redis.call('ZLEXCOUNT', term.key, '(' .. term.tag .. above, '(' .. term.tag .. below)
  end
  table.sort(terms, function(left, right)
    return left.size < right.size
  end)
  return table.remove(terms, 1)
end

local function isInAll(terms, id)
  for _, term in ipairs(terms) do
    if not redis.call('ZSCORE', term.key, term.tag .. id) then
      return false
    end
  end
  return true
end

local terms = {}
for kind, value in pairs(input.terms) do
  table.insert(terms, history.term(kind, value))
end
if input.state then
  table.insert(terms, history.stateTerm(input.state))
end

local stretch = #terms > 1 and math.max(input.limit, LEAST_STRETCH) or input.limit
local candidates = #terms == 0 and idsOfEveryState(stretch) or idsOf(takeShortest(terms), stretch)
local found = {}
for index, id in ipairs(candidates) do
  if isInAll(terms, id) then
    table.insert(found, id)
  end
  if #found == input.limit or index == stretch then
    return cjson.encode({ ids = found, reached = id })
  end
end
return cjson.encode({ ids = found })
