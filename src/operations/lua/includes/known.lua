-- Whether anything is kept of a tenant, or of its cron job, channel, event or delivery.

local history = require('store/deliveries/history')
local incidents = require('store/incidents/incident')
local jobs = require('store/jobs/job')
local keys = require('redis/keys')
local names = require('redis/names')
local record = require('store/deliveries/record')
local tenants = require('store/tenants/tenant')

local function isInHistory(kind, name)
  return history.countSince(history.term(kind, name), 'd') > 0
end

local function hasTenant(_, id)
  return tenants.exists(id) or isInHistory('tenant', id) or redis.call('EXISTS', keys.notices(id)) == 1
end

local function hasJob(tenant, id)
  local name = names.of(tenant, id)
  return jobs.exists(name) or incidents.isOpen(name) or isInHistory('job', name)
end

local function hasChannel(tenant, id)
  local name = names.of(tenant, id)
  return redis.pcall('HEXISTS', keys.channel(name), 'sealed') ~= 0 or isInHistory('channel', name)
end

local function hasEvent(tenant, id)
  return isInHistory('event', names.of(tenant, id))
end

local function hasDelivery(_, id)
  return record.exists(id)
end

return { tenant = hasTenant, job = hasJob, channel = hasChannel, event = hasEvent, delivery = hasDelivery }
