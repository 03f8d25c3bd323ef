-- So many uses in a time, which runs from the first.

local clock = require('redis/clock')

local allowance = {}

local function read(key)
  local used, endsAt = unpack(redis.call('HMGET', key, 'used', 'endsAt'))
  local leftMs = math.max(0, (tonumber(endsAt) or 0) - clock.now)
  return leftMs > 0 and tonumber(used) or 0, leftMs
end

-- 0 if there is one left.
function allowance.waitFor(key, most)
  local used, leftMs = read(key)
  return used >= most and leftMs or 0
end

function allowance.spend(key, withinMs)
  local used, leftMs = read(key)
  leftMs = used > 0 and leftMs or withinMs
  redis.call('HSET', key, 'used', used + 1, 'endsAt', clock.now + leftMs)
  redis.call('PEXPIRE', key, clock.lifetime(leftMs))
end

-- Spends one if there is one left, and says whether there was.
function allowance.take(key, most, withinMs)
  local hasOne = allowance.waitFor(key, most) == 0
  if hasOne then
    allowance.spend(key, withinMs)
  end
  return hasOne
end

return allowance
