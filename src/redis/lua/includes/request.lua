-- What the caller sent. redis/script.ts is the other side.

local request = {
  prefix = KEYS[1],
  input = cjson.decode(ARGV[1]),
  callerTime = tonumber(ARGV[2]),
  givenMicroseconds = tonumber(ARGV[3]),
}

-- A full Redis refuses a script's writes only until it has deleted something, or tried to.
if request.input.mayOverfill then
  redis.call('DEL', request.prefix .. 'fleet:never-set')
end

-- A text that was sent beside the input, so that Lua need not parse it. The first is 1.
function request.text(position)
  return ARGV[3 + position]
end

return request
