-- The runs that a job has had in its incidents, newest first. Each is there twice: by its id alone, and with its date.

local clock = require('redis/clock')
local keys = require('redis/keys')
local names = require('redis/names')
local tenants = require('store/tenants/tenant')

local runs = {}

-- More than the largest array, and a day of a job that runs every minute.
local MOST_REMEMBERED = 1500
local KEPT_MS = 7 * 24 * 3600000

function runs.has(jobId, name)
  return redis.call('LPOS', keys.runs(jobId), name) ~= false
end

function runs.remember(jobId, ...)
  local key = keys.runs(jobId)
  if redis.call('LPUSH', key, ...) == select('#', ...) then
    tenants.own(names.tenantOf(jobId), key)
  end
  redis.call('LTRIM', key, 0, 2 * MOST_REMEMBERED - 1)
  redis.call('PEXPIRE', key, clock.lifetime(KEPT_MS))
end

return runs
