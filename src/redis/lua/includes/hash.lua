-- Redis's hashes as Lua's tables.

local hash = {}

-- The named fields as a table, without those that are not set.
function hash.read(key, ...)
  local names, values, record = { ... }, redis.call('HMGET', key, ...), {}
  for index = 1, #names do
    -- Even a nil would make the table grow.
    if values[index] then
      record[names[index]] = values[index]
    end
  end
  return record
end

function hash.write(key, fields)
  local flat = {}
  for name, value in pairs(fields) do
    flat[#flat + 1], flat[#flat + 2] = name, value
  end
  redis.call('HSET', key, unpack(flat))
end

return hash
