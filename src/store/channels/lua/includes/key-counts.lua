-- How many channels each encryption key seals, which says which keys are in use.

local keys = require('redis/keys')

local keyCounts = {}

local COUNTS = keys.channels('keys')

function keyCounts.idOf(sealed)
  return string.match(sealed, '^[^.]*')
end

function keyCounts.change(sealed, change)
  local keyId = keyCounts.idOf(sealed)
  if redis.call('HINCRBY', COUNTS, keyId, change) <= 0 then
    redis.call('HDEL', COUNTS, keyId)
  end
end

-- Whether a process with these keys may seal: one of them is in use, or none at all is.
function keyCounts.admits(keyIds)
  for _, keyId in ipairs(keyIds) do
    if redis.call('HEXISTS', COUNTS, keyId) == 1 then
      return true
    end
  end
  return redis.call('EXISTS', COUNTS) == 0
end

function keyCounts.read()
  local counts, flat = {}, redis.call('HGETALL', COUNTS)
  for index = 1, #flat, 2 do
    counts[flat[index]] = tonumber(flat[index + 1])
  end
  return counts
end

return keyCounts
