-- What the caller sent, and the fleet's own record. redis/script.ts is the other side.

local request = {
  prefix = KEYS[1],
  STATE = KEYS[1] .. 'fleet:state',
  input = cjson.decode(ARGV[1]),
  givenMicroseconds = tonumber(ARGV[3]),
}

request.format, request.lastTime, request.lead =
  unpack(redis.call('HMGET', request.STATE, 'format', 'time', 'lead'))

if ARGV[2] ~= '' and ARGV[2] ~= request.format then
  error(redis.error_reply('FORMAT is not the one that this script knows'))
end

-- A full Redis refuses a script's writes only until it has deleted something, or tried to.
function request.overfill()
  redis.call('DEL', request.prefix .. 'fleet:never-set')
end

if request.input.mayOverfill then
  request.overfill()
end

-- A text that was sent beside the input, so that Lua need not parse it. The first is 1.
function request.text(position)
  return ARGV[3 + position]
end

return request
