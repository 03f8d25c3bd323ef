-- How far the migrations have come. It is stored with each part of a step, so a worker that dies loses nothing, and
-- two that migrate at once do nothing twice. Migrations spell out their keys, which later formats may rename.

local hash = require('redis/hash')
local request = require('redis/request')

local progress = {}

function progress.key(name)
  return request.prefix .. name
end

function progress.read()
  return hash.read(request.STATE, 'format', 'step', 'cursor')
end

-- Runs `part` if the caller knows where things stand. That takes a cursor, at first '', and gives the next if there
-- is more to do.
function progress.run(part)
  local at, input = progress.read(), request.input
  if
    tonumber(at.format) == input.format
    and (tonumber(at.step) or 0) == input.step
    and (at.cursor or '') == input.cursor
  then
    local cursor = part(input.cursor)
    redis.call('HDEL', request.STATE, 'step', 'cursor')
    if cursor then
      hash.write(request.STATE, { step = input.step, cursor = cursor })
    else
      hash.write(request.STATE, input.isLast and { format = input.format + 1 } or { step = input.step + 1 })
    end
  end
  return cjson.encode(progress.read())
end

return progress
