-- Reviews some of the incidents whose time has come, or whose channel or tenant has changed.
-- Input:  time: as for intake/accept
-- Output: whether there may be more

local actions = require('intake/alerting/actions')
local batch = require('redis/batch')
local clock = require('redis/clock')
local incidents = require('store/incidents/incident')
local names = require('redis/names')
local sending = require('intake/sending')
local stale = require('store/incidents/stale')
local tenants = require('store/tenants/tenant')

local MOST_WALKED, MOST_REVIEWED, MOST_SENT, MOST_BYTES = 200, 40, 100, 128 * 1024
local AFTER_FAULT_MS = 3600000

local walk = redis.call('ZPOPMIN', stale.WALKS)[1]
if walk then
  local prefix, after = string.match(walk, '^([^\r]*)\r(.*)$')
  local entries = stale.entries(prefix, after, MOST_WALKED)
  for _, entry in ipairs(entries) do
    redis.call('ZADD', incidents.DUE, 'LT', clock.text(clock.now), stale.jobOf(entry))
  end
  if entries[1] then
    stale.walk(prefix, entries[#entries])
  end
end

local due =
  redis.call('ZRANGEBYSCORE', incidents.DUE, '-inf', clock.text(clock.now), 'LIMIT', 0, MOST_REVIEWED)
local bytes = 0
for _, jobId in ipairs(due) do
  local about = { tenant = names.tenantOf(jobId), job = jobId, receipts = {} }
  local result = tenants.isErased(about.tenant) and batch.tryInTurn(incidents.remove, jobId)
    or batch.tryInTurn(actions.review, about)
  if result.fault then
    incidents.review(jobId, clock.now + AFTER_FAULT_MS)
  end
  bytes = bytes + (result.value or 0)
  if bytes > MOST_BYTES or sending.count > MOST_SENT then
    break
  end
end
if due[1] then
  sending.commit()
end
return cjson.encode(walk ~= nil or due[1] ~= nil)
