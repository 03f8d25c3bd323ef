-- Refuses a tenant that holds more than its share whatever would add to that. Its open incidents go on.

local allowance = require('redis/allowance')
local events = require('intake/alerting/events')
local holdings = require('store/tenants/holdings')
local incidents = require('store/incidents/incident')
local jobs = require('store/jobs/job')
local keys = require('redis/keys')
local notices = require('store/notices/notices')

local admission = {}

local QUIET_MS = 3600000

local function addsMore(message)
  if message.run and not message.run.isSuccess then
    return not incidents.hasRecords(message.job, #events.rulesOf(message))
  elseif message.event then
    return not message.isTest
  end
  return message.job and not jobs.exists(message.job) and not incidents.exists(message.job)
end

function admission.refusalOf(message)
  local tenant = message.tenant
  local refusal = holdings.refusalOf(tenant)
  if not (refusal and addsMore(message)) then
    return nil
  end
  local reason = cjson.encode(refusal)
  if message.run then
    jobs.noteRefusal(message.job, reason)
  end
  -- The readers announce what they refuse. A call has its receipt, but the customer must hear of it too.
  if not message.enqueuedAt and allowance.take(keys.allowance('full', tenant), 1, QUIET_MS) then
    notices.write('message.rejected', { tenant = tenant, job = message.job, reason = reason })
  end
  return refusal
end

return admission
