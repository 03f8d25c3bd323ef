-- All of a small tenant's job names as one folded text, so that a search passes over it with one read. It may hold old
-- names too, and never lacks one. A tenant that has none is searched job by job.

local keys = require('redis/keys')

local nameFilter = {}

local FIELD, MOST_BYTES = 'jobNames', 16 * 1024

local function read(tenant)
  return tenant and redis.call('HGET', keys.tenant('record', tenant), FIELD)
end

-- A full Redis refuses the write, and must not be left with a text that lacks a name.
local function write(tenant, text)
  local key = keys.tenant('record', tenant)
  if text == '' or #text > MOST_BYTES or type(redis.pcall('HSET', key, FIELD, text)) ~= 'number' then
    redis.call('HDEL', key, FIELD)
  end
end

function nameFilter.mayHold(tenant, wanted)
  local text = read(tenant)
  return not text or string.find(text, wanted, 1, true) ~= nil
end

-- After a job's record has been written with a new name.
function nameFilter.add(tenant, name)
  local text = read(tenant) or tenant and redis.call('HLEN', keys.jobs(tenant)) == 1 and ''
  if text then
    write(tenant, text .. string.upper(name))
  end
end

function nameFilter.replace(tenant, allNames)
  local text = string.upper(table.concat(allNames))
  if tenant and #text ~= #(read(tenant) or '') then
    write(tenant, text)
  end
end

return nameFilter
