-- Counts each run once, and remembers what was decided for it. A success with no open incident is not remembered:
-- should it come again after a failure, it is known as late. One that `isBeforeFailure` in its own batch is, since
-- it may have been fired after that failure, and the batch may be read again.

local alerts = require('store/incidents/alerts')
local clock = require('redis/clock')
local countFailure = require('store/incidents/failure')
local countSuccess = require('store/incidents/success')
local keys = require('redis/keys')
local names = require('redis/names')
local open = require('store/incidents/open')
local tenants = require('store/tenants/tenant')

local runs = {}

-- More than the largest array, and a day of a job that runs every minute.
local MOST_REMEMBERED = 1500
local KEPT_MS = 7 * 24 * 3600000

-- As [failures, startedAt, channel ids], and then the first two again for each channel for which they differ.
local function encode(told)
  local first = told[1]
  if not first then
    return ''
  end
  local decision = { first.failures, first.startedAt, {} }
  for index, each in ipairs(told) do
    decision[3][index] = each.channel
    if each.failures ~= first.failures or each.startedAt ~= first.startedAt then
      decision[4] = decision[4] or {}
      decision[4][each.channel] = { each.failures, each.startedAt }
    end
  end
  return cjson.encode(decision)
end

local function decode(text)
  local decision, told = text ~= '' and cjson.decode(text), {}
  for index, channelId in ipairs(decision and decision[3] or {}) do
    local own = decision[4] and decision[4][channelId] or decision
    told[index] = { channel = channelId, failures = own[1], startedAt = own[2], isRepeat = true }
  end
  return told
end

-- Gives a list of { channel, failures, startedAt, isRepeat? } for the channels that hear of the incident.
function runs.decide(jobId, run, intake)
  -- Newest first, each run followed by what was decided for it.
  local key, name = keys.runs(jobId), (run.isSuccess and 's' or 'f') .. run.id
  local position = redis.call('LPOS', key, name)
  if position then
    return decode(redis.call('LINDEX', key, position + 1))
  end
  if run.isSuccess and not run.isBeforeFailure and redis.call('EXISTS', keys.incident(jobId)) == 0 then
    return {}
  end
  local told = (run.isSuccess and countSuccess or countFailure)(jobId, run, intake)
  if redis.call('LPUSH', key, encode(told), name) == 2 then
    tenants.own(names.tenantOf(jobId), key)
  end
  redis.call('LTRIM', key, 0, 2 * MOST_REMEMBERED - 1)
  redis.call('PEXPIRE', key, clock.lifetime(KEPT_MS))
  return told
end

-- For a repeated report whose event has no delivery, as when its channel was refused and has been mended since.
-- It may get one only while no later run has overtaken it, or the channel's last word could be the wrong one.
function runs.isStillTrue(jobId, run, channelId)
  local mark, alert = alerts.read(jobId, channelId)
  if not run.isSuccess then
    return mark ~= nil and mark ~= 0 and (alert.run or run.id) == run.id
  end
  return not mark and not open.isDown(jobId)
end

return runs
