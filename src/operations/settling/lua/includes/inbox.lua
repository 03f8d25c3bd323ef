-- Walks the inbox's jobs, read or not, for an erasure. The caller takes the tenant's messages out, as Lua would alter
-- the others'. A position is a state's number and an offset.

local bullmq = require('redis/queues/bullmq')

local inboxErasure = {}

local STRETCH = 100
local MOST_BYTES = 256 * 1024
local LONG_LIST = 1000

local function parse(position)
  local state, offset = string.match(position or '1 0', '^(%d+) (%d+)$')
  return tonumber(state), tonumber(offset)
end

-- Gives where to go on. If it has found jobs that name any tenant, that is where it started, and it also gives
-- { inbox = { jobs, from, to } }.
function inboxErasure.read(position)
  local state, offset = parse(position)
  if not bullmq.STATES[state] then
    return nil
  end
  local ids, jobs, bytes = bullmq.newest(bullmq.inbox, bullmq.STATES[state], offset, STRETCH), {}, 0
  local from, to = state .. ' ' .. offset, state + 1 .. ' 0'
  for index, id in ipairs(ids) do
    local data = bullmq.data(bullmq.inbox, id) or ''
    if string.find(data, '"tenant"', 1, true) or string.find(data, '"sealed"', 1, true) then
      table.insert(jobs, { id = id, data = data, digest = redis.sha1hex(data) })
    end
    bytes = bytes + #data
    if bytes > MOST_BYTES or index == STRETCH then
      to = state .. ' ' .. offset + index
      break
    end
  end
  if #jobs == 0 then
    return to
  end
  return from, { inbox = { jobs = jobs, from = from, to = to } }
end

-- A job far back in a long list is too dear to remove. Emptied, it is read as nothing.
function inboxErasure.isDearToRemove(position)
  local state = bullmq.STATES[parse(position)]
  return (state == 'paused' or state == 'wait') and bullmq.countWaiting(bullmq.inbox) > LONG_LIST
end

return inboxErasure
