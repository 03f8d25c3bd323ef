-- Keeps the list of open incidents true, a stretch at a time. It drops those that ran out or that the first release
-- ended. And once for each deployment it finds those that the first release opened, if this user may SCAN.
-- Input:  nothing
-- Output: whether that search goes on

local hash = require('redis/hash')
local keys = require('redis/keys')
local listing = require('redis/listing')
local open = require('store/incidents/open')

local STRETCH = 50
local KEYS_SCANNED = 300

local PROGRESS = keys.fleet('incident-tidying')
local progress = hash.read(PROGRESS, 'checked', 'scanned')

local listed, _, reached = listing.after(open.list(), progress.checked, STRETCH)
for _, jobId in ipairs(listed) do
  if redis.call('EXISTS', keys.incident(jobId)) == 0 then
    open.close(jobId)
  end
end
redis.call('HSET', PROGRESS, 'checked', reached or 0)

local isAsked, mayScan = pcall(redis.acl_check_cmd, 'SCAN', '0')
if progress.scanned == 'all' or (isAsked and not mayScan) then
  return cjson.encode(false)
end
local cursor, found =
  unpack(redis.call('SCAN', progress.scanned or '0', 'MATCH', keys.incident('*'), 'COUNT', KEYS_SCANNED))
for _, key in ipairs(found) do
  local jobId = string.match(key, '^%-?%d+$', #keys.incident('') + 1)
  if jobId then
    open.add(jobId)
  end
end
redis.call('HSET', PROGRESS, 'scanned', cursor == '0' and 'all' or cursor)
return cjson.encode(cursor ~= '0')
