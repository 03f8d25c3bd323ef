-- Shows the next stretch of cron jobs: those with no tenant, and then each tenant's. It forgets any that ran out.
-- Input:  tenant?: the only one; place: a tenant's position, 0 for none, a dash, and a cursor in its jobs;
--         name?: only those that may have this folded text in their name
-- Output: parts: a list of { place, jobs: as in store/jobs/view }; reached?: the place to go on from

local input = require('redis/request').input
local keys = require('redis/keys')
local listing = require('redis/listing')
local nameFilter = require('store/jobs/name-filter')
local viewOf = require('store/jobs/view')

-- Work is counted in records passed over.
local STRETCH, PART, VIEW_WEIGHT, MOST_TENANTS = 2000, 200, 10, 200
local NAME = '^' .. string.rep('[^\n]*\n', 10) .. '(.*)$'

local wanted, work = input.name, 0

-- Gives the jobs, and the cursor of the tenant's next part.
local function readPart(tenant, cursor)
  local key, jobs, names, isWhole = keys.jobs(tenant), {}, {}, cursor == '0'
  if wanted and not nameFilter.mayHold(tenant, wanted) then
    return jobs, '0'
  end
  local reached, fields = unpack(redis.call('HSCAN', key, cursor, 'COUNT', PART))
  for index = 1, #fields, 2 do
    local name = string.match(fields[index + 1], NAME) or ''
    -- A migrated record has no folded name until its next report.
    local isUnfolded = string.find(name, '[\128-\255]') and not string.find(name, '%z')
    local isWanted = not wanted or isUnfolded or string.find(string.upper(name), wanted, 1, true)
    local job = isWanted and viewOf(key, tenant, fields[index], fields[index + 1]) or nil
    jobs[#jobs + 1], work = job, work + (isWanted and VIEW_WEIGHT or 1)
    names[#names + 1] = (job or not isWanted) and name or nil
    isWhole = isWhole and not isUnfolded
  end
  if isWhole and reached == '0' then
    nameFilter.replace(tenant, names)
  end
  return jobs, reached
end

local position, cursor = string.match(input.place, '^(%d+)-(%d+)$')
local tenant, others, positionAt = input.tenant, {}, nil
if not tenant then
  tenant = position ~= '0' and redis.call('ZRANGEBYSCORE', keys.tenants('all'), position, position)[1] or nil
  others, positionAt = listing.after(keys.tenants('all'), position, MOST_TENANTS)
end

local parts, passed = {}, 0
while position and work < STRETCH and passed < MOST_TENANTS do
  local place, jobs = position .. '-' .. cursor, {}
  -- A tenant may have been erased since.
  if tenant or position == '0' then
    jobs, cursor = readPart(tenant, cursor)
  else
    cursor = '0'
  end
  parts[#parts + 1] = jobs[1] and { place = place, jobs = jobs }
  if cursor == '0' then
    passed = passed + 1
    tenant, position = others[passed], others[passed] and positionAt(passed)
  end
end
return cjson.encode({ parts = parts, reached = position and position .. '-' .. cursor })
