-- So many uses in a time, which runs from the first.

local clock = require('redis/clock')

local allowance = {}

-- 0 if there is one left.
function allowance.waitFor(key, most)
  return (tonumber(redis.call('GET', key)) or 0) >= most and clock.timeLeft(key) or 0
end

function allowance.spend(key, withinMs)
  if clock.timeLeft(key) == 0 then
    redis.call('SET', key, 0, 'PX', clock.lifetime(withinMs))
  end
  redis.call('INCR', key)
end

return allowance
