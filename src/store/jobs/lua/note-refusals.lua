-- Keeps with each cron job why its report was refused.
-- Input:  enqueuedAt?, refusals: a list of { job, reason: JSON text }
-- Output: true

local batch = require('redis/batch')
local input = require('redis/request').input
local jobs = require('store/jobs/job')
local names = require('redis/names')
local tenants = require('store/tenants/tenant')

batch.each(input.refusals, function(refusal)
  if not tenants.isErased(names.tenantOf(refusal.job), input.enqueuedAt) then
    jobs.noteRefusal(refusal.job, refusal.reason)
  end
end, batch.tryInTurn)
return cjson.encode(true)
