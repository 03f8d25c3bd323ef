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

-- Refusals that come with every run, or one tenant's flood of them, would push all other notices out of the feed.
local QUIET_MS, MOST_PER_TENANT = 3600000, 1000
local TOO_MANY = cjson.encode({
  code = 'backlog_full',
  message = 'It has had 1,000 such notices within an hour, and gets no more until that is over. The log has them all.',
})

local function announce(notice)
  local tenant, routine = notice.tenant, notice.routine
  local all = tenant and keys.allowance('refusals', tenant)
  if all and allowance.waitFor(all, MOST_PER_TENANT) > 0 then
    notice = allowance.take(all, MOST_PER_TENANT + 1, QUIET_MS)
      and { type = 'message.rejected', tenant = tenant, reason = TOO_MANY }
  elseif
    routine
    and not allowance.take(keys.allowance(routine.code, (tenant or '') .. '\n' .. routine.cause), 1, QUIET_MS)
  then
    return
  elseif all then
    allowance.spend(all, QUIET_MS)
  end
  if notice then
    notices.write(notice.type, notice)
  end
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
  elseif isNew then
    announce(notice)
  end
end
return cjson.encode(erased)
