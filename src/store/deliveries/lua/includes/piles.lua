-- Each holder's finished deliveries, by when they ended, in four piles: so that the least valuable can go first.

local clock = require('redis/clock')
local keys = require('redis/keys')
local later = require('redis/later')
local names = require('redis/names')

-- DELIVERED ranks the piles of delivered ones by their weighted length. One that has grown is at the top, uncounted.
local piles = { DELIVERED = keys.history('piles') }

-- In the ranking, an every-run event counts as so many alerts.
local EVERY_RUN_WEIGHT = 10

local function pileOf(state, kind, holder)
  local name = state .. ':' .. kind .. ':' .. holder
  return { name = name, key = keys.history(name), state = state, kind = kind, holder = holder }
end

function piles.named(name)
  return pileOf(string.match(name, '^(%a+):(%a+):(.*)$'))
end

function piles.holding(delivery, state)
  local kind = (delivery.isOrdered or delivery.isTest) and 'alerts' or 'runs'
  return pileOf(state, kind, names.tenantOf(delivery.channel) or '')
end

-- The least valuable first.
function piles.of(holder)
  return {
    pileOf('delivered', 'runs', holder),
    pileOf('failed', 'runs', holder),
    pileOf('delivered', 'alerts', holder),
    pileOf('failed', 'alerts', holder),
  }
end

-- It takes effect at `later.flush`. `time` is on the wall.
function piles.add(delivery, state, time)
  local pile = piles.holding(delivery, state)
  later.add('ZADD', pile.key, clock.text(time), delivery.id)
  if state == 'delivered' then
    later.add('ZADD', piles.DELIVERED, 'inf', pile.name)
  end
end

function piles.recount(pile)
  local score = redis.call('ZCARD', pile.key) * (pile.kind == 'runs' and EVERY_RUN_WEIGHT or 1)
  if score > 0 then
    redis.call('ZADD', piles.DELIVERED, 'XX', score, pile.name)
  else
    redis.call('ZREM', piles.DELIVERED, pile.name)
  end
end

-- The id of its oldest, and when that ended.
function piles.oldest(pile)
  local id, time = unpack(redis.call('ZRANGE', pile.key, '0', '0', 'WITHSCORES'))
  return id, tonumber(time)
end

-- Any that are older were removed by hand, or have been replayed.
function piles.removeUpTo(pile, id)
  local rank = redis.call('ZRANK', pile.key, id)
  if rank then
    redis.call('ZREMRANGEBYRANK', pile.key, 0, rank)
    piles.recount(pile)
  end
end

function piles.clear(holder)
  for _, pile in ipairs(piles.of(holder)) do
    redis.call('UNLINK', pile.key)
    piles.recount(pile)
  end
end

return piles
