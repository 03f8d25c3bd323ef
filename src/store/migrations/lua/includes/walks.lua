-- Goes through what formats 1 and 2 stored. A walk takes a cursor, at first '', and gives the next if there is more.
local bullmq = require('redis/queues/bullmq')
local listing = require('redis/listing')
local progress = require('store/migrations/progress')

local walks = {}

local MOST_BYTES = 256 * 1024

-- `work` is given each delivery's id, its data if it has any, and its state.
function walks.history(states, cursor, count, work)
  local position, after = string.match(cursor ~= '' and cursor or '1 ', '^(%d) (.*)$')
  local state, bytes = states[tonumber(position)], 0
  local ids =
    redis.call('ZRANGEBYLEX', progress.key('history:' .. state), '(' .. after, '+', 'LIMIT', 0, count)
  for index, id in ipairs(ids) do
    local text = bullmq.data(bullmq.deliveries, id)
    work(id, text, state)
    bytes = bytes + #(text or '')
    if bytes > MOST_BYTES or index == #ids then
      return position .. ' ' .. id
    end
  end
  return states[position + 1] and position + 1 .. ' '
end

-- `work` is given each job that has an open incident, and says whether the script has done its share.
function walks.incidents(cursor, count, work)
  local listed, positionAt, reached =
    listing.after(progress.key('incidents:open'), tonumber(cursor) and cursor, count)
  for index, jobId in ipairs(listed) do
    local position = positionAt(index)
    if work(jobId) then
      return position
    end
  end
  return reached
end

-- The ids of a job's latest deliveries, newest first.
function walks.deliveriesOf(jobId, count)
  local digest = redis.sha1hex('job ' .. jobId)
  local shard, tag = progress.key('history:' .. string.sub(digest, 1, 3)), string.sub(digest, 4, 15)
  local members = redis.call('ZREVRANGEBYLEX', shard, '(' .. tag .. 'e', '(' .. tag, 'LIMIT', 0, count)
  for index, member in ipairs(members) do
    members[index] = string.sub(member, #tag + 1)
  end
  return members
end

return walks
