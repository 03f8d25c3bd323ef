-- Shows the next stretch of cron jobs: those with no tenant, and then each tenant's. It forgets any that ran out.
-- Input:  tenant?: the only one; place: a tenant's position, 0 for none, a dash, and a cursor in its jobs
-- Output: parts: a list of { place, jobs: as in store/jobs/view }; reached?: the place to go on from

local input = require('redis/request').input
local keys = require('redis/keys')
local listing = require('redis/listing')
local viewOf = require('store/jobs/view')

local STRETCH, TENANT_WEIGHT = 200, 2

local position, cursor = string.match(input.place, '^(%d+)-(%d+)$')
local tenant = input.tenant
if not tenant and position ~= '0' then
  tenant = redis.call('ZRANGEBYSCORE', keys.tenants('all'), position, position)[1] or false
end

local parts, work = {}, 0
while position and work < STRETCH do
  local key, part = keys.jobs(tenant), { place = position .. '-' .. cursor, jobs = {} }
  -- False is for a tenant that has been erased since.
  local scan = tenant == false and { '0', {} } or redis.call('HSCAN', key, cursor, 'COUNT', STRETCH)
  for index = 1, #scan[2], 2 do
    part.jobs[#part.jobs + 1] = viewOf(key, tenant, scan[2][index], scan[2][index + 1])
  end
  parts[#parts + 1], cursor, work = part, scan[1], work + TENANT_WEIGHT + #scan[2] / 2
  if cursor == '0' then
    local found, positions = listing.after(keys.tenants('all'), position, 1)
    tenant, position = found[1], not input.tenant and positions[1] or nil
  end
end
return cjson.encode({ parts = parts, reached = position and position .. '-' .. cursor })
