-- Gathers many small writes to one key into one command. Until `flush`, the script must not read what they change.

local later = {}

local commands, byKey = {}, {}

-- A `value` follows the member, as in HSET. For ZADD, the score comes first.
function later.add(name, key, member, value)
  local command = byKey[key]
  if not command or command[1] ~= name then
    command = { name, key }
    commands[#commands + 1], byKey[key] = command, command
  end
  command[#command + 1] = member
  command[#command + 1] = value
end

function later.flush()
  for _, command in ipairs(commands) do
    redis.call(unpack(command))
  end
  commands, byKey = {}, {}
end

return later
