-- Format 1 kept no list of open incidents. A Redis user that may not SCAN finds them by their deliveries, and any other
-- is listed at its next failed run.
-- Input:  as in store/migrations/progress
-- Output: the same

local listing = require('redis/listing')
local progress = require('store/migrations/progress')
local walks = require('store/migrations/walks')

local key = progress.key
local KEYS_SCANNED, DELIVERIES_READ = 1000, 200
local STATES = { 'pending', 'delivered', 'failed' }

local function list(jobId)
  if
    jobId
    and redis.call('EXISTS', key('incident:' .. jobId)) == 1
    and not redis.call('ZSCORE', key('incidents:open'), jobId)
  then
    listing.append(key('incidents:open'), jobId)
  end
end

local function scan(cursor)
  local reached, found = unpack(
    redis.call('SCAN', cursor == '' and '0' or cursor, 'MATCH', key('incident:*'), 'COUNT', KEYS_SCANNED)
  )
  for _, name in ipairs(found) do
    list(string.match(name, '^%-?%d+$', #key('incident:') + 1))
  end
  return reached ~= '0' and reached or nil
end

local function jobIn(text)
  return string.format('%.0f', cjson.decode(text).event.job.id)
end

local function walkHistory(cursor)
  return walks.history(STATES, cursor, DELIVERIES_READ, function(_, text)
    local isRead, jobId = pcall(jobIn, text)
    list(isRead and jobId)
  end)
end

return progress.run(function(cursor)
  -- The question itself fails where the command has been renamed.
  local hasScan, mayScan = pcall(redis.acl_check_cmd, 'SCAN', '0')
  -- A walk of the history that has begun goes on.
  return (hasScan and mayScan and not string.find(cursor, ' ') and scan or walkHistory)(cursor)
end)
