-- Gives channels their destinations' new names and what earlier formats did not keep of their health, and carries
-- over the pauses and rates that they are held to.
-- Input:  as in store/migrations/progress, and channels: a list of { id, revision, paceKey, paceMs?, provider?,
--         senderKey?, logsIn?, addresses?, holdsAlerts? }
-- Output: as in store/migrations/progress

local clock = require('redis/clock')
local hash = require('redis/hash')
local input = require('redis/request').input
local progress = require('store/migrations/progress')

local key = progress.key

local function carryPause(old, limit, holder)
  local leftMs, new = redis.call('PTTL', key(old)), key('dispatch:holds:' .. limit)
  if leftMs > 0 then
    redis.call('ZADD', new, 'GT', clock.now + leftMs, holder)
    redis.call('PEXPIRE', new, math.max(leftMs, redis.call('PTTL', new)))
    -- Another channel may share it, so the next step removes it.
    redis.call('ZADD', key('gate:fleet:carried'), 0, old)
  end
end

local function carryRate(old, new)
  if redis.call('EXISTS', key('gate:fleet:' .. old .. '-leases')) == 1 then
    redis.call('RENAME', key('gate:fleet:' .. old .. '-leases'), key('dispatch:holds:' .. new))
    carryPause('gate:fleet:' .. old .. '-refill', 'refill:' .. new, 'last')
  end
end

local function migrate(change)
  local id, channelKey = change.id, key('channel:' .. change.id)
  local channel = hash.read(
    channelKey,
    'revision',
    'type',
    'paceKey',
    'senderKey',
    'status',
    'statusSince',
    'wasInTrouble',
    'goneUntil',
    'reason',
    'succeededAt',
    'lastSuccessAt'
  )
  redis.call(
    'UNLINK',
    key('gate:line:' .. id),
    key('gate:backoff:' .. id),
    key('gate:pending:' .. id),
    key('gate:leases:' .. id)
  )
  if channel.revision ~= change.revision then
    return
  end
  -- The definition's date is the nearest that is known, and so is the status's for the last failure.
  local since = channel.statusSince or math.floor(tonumber(channel.revision, 16) / 1000)
  local isOff = channel.status == 'disabled'
  -- What the last notice said, so that a channel that was switched off in trouble is still owed its recovery.
  local health = not isOff and channel.status
    or channel.wasInTrouble and (channel.goneUntil and 'gone' or 'failing')
    or 'active'
  redis.call('HDEL', channelKey, 'format', 'wasInTrouble')
  hash.write(channelKey, {
    paceKey = change.paceKey,
    paceMs = change.paceMs,
    provider = change.provider,
    senderKey = change.senderKey,
    logsIn = change.logsIn and 1 or nil,
    address = change.addresses and change.addresses[1],
    holdsAlerts = change.holdsAlerts and 1 or nil,
    health = health,
    statusSince = since,
    offSince = isOff and since or nil,
    lastFailure = health ~= 'active' and channel.reason or nil,
    lastFailureAt = health ~= 'active' and channel.reason and since or nil,
    lastSuccessAt = channel.lastSuccessAt or channel.succeededAt and channel.succeededAt .. '000',
  })
  carryPause('gate:pause:' .. channel.paceKey, 'destination:' .. change.paceKey, 'pause')
  if channel.type ~= 'webhook' then
    carryPause('gate:provider-pause:' .. channel.type, 'provider:' .. channel.type, 'pause')
    for _, part in ipairs({ '', ':proven', ':unproven' }) do
      local rest = ':' .. (channel.senderKey or '') .. part
      carryRate('rate:' .. channel.type .. rest, 'rate:' .. (change.provider or channel.type) .. rest)
    end
  end
end

return progress.run(function(cursor)
  local reached
  for _, change in ipairs(input.channels) do
    pcall(migrate, change)
    reached = redis.call('ZSCORE', key('channels:all'), change.id) or reached or cursor
  end
  return reached and string.format('%.0f', tonumber(reached) or 0)
end)
