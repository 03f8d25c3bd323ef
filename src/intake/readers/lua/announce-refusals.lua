-- Writes a stretch of the notices of a job or stream entry, once however often that is read.
-- Input:  source, id, enqueuedAt, round: how often it has been retried; offset: where this stretch starts;
--         notices: a list of { type, reason: JSON text, tenant?, channel?, delivery?, job?,
--         routine?: { code, cause: the channel or the fields }, if it may come with every run }
-- Output: a list of the tenants among them that have been erased since it was added, and so get no notice

local allowance = require('redis/allowance')
local bullmq = require('redis/queues/bullmq')
local input = require('redis/request').input
local keys = require('redis/keys')
local notices = require('store/notices/notices')
local tenants = require('store/tenants/tenant')

-- Refusals that come with every run would push all other notices out of the feed.
local QUIET_MS = 3600000

local function isFirstInAWhile(notice)
  local key = keys.allowance(notice.routine.code, (notice.tenant or '') .. '\n' .. notice.routine.cause)
  local isFirst = allowance.waitFor(key, 1) == 0
  if isFirst then
    allowance.spend(key, QUIET_MS)
  end
  return isFirst
end

local key, field, erased = keys.fleet('announced'), input.id, {}
if input.source == 'job' then
  key, field = bullmq.jobKey(bullmq.inbox, input.id), 'announced:' .. input.round
end
local isNew = (input.source ~= 'job' or bullmq.exists(bullmq.inbox, input.id))
  and (tonumber(redis.call('HGET', key, field)) or 0) <= input.offset
if isNew then
  redis.call('HSET', key, field, input.offset + #input.notices)
end
for _, notice in ipairs(input.notices) do
  if tenants.isErased(notice.tenant, input.enqueuedAt) then
    table.insert(erased, notice.tenant)
  elseif isNew and (not notice.routine or isFirstInAWhile(notice)) then
    notices.write(notice.type, notice)
  end
end
return cjson.encode(erased)
