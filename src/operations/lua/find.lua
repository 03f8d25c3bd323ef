-- Looks for ids in a stretch of the tenants, newest first, or else in one tenant or what has none.
-- Input:  wanted: a list of { kind: as in operations/known, id }; tenant?; stretch?: { count, before? }
-- Output: matches: a list of { kind, id, tenant? }; reached?: where to go on from

local input = require('redis/request').input
local keys = require('redis/keys')
local known = require('operations/known')
local listing = require('redis/listing')

local matches = {}

local function examine(tenant)
  for _, thing in ipairs(input.wanted) do
    if known[thing.kind](tenant, thing.id) then
      table.insert(matches, { kind = thing.kind, id = thing.id, tenant = tenant })
    end
  end
end

if not input.stretch then
  examine(input.tenant)
  return cjson.encode({ matches = matches })
end

local count = input.stretch.count
local tenants, positionAt, hasMore = listing.before(keys.tenants('all'), input.stretch.before, count + 1)
for index = 1, math.min(#tenants, count) do
  examine(tenants[index])
end
return cjson.encode({ matches = matches, reached = hasMore and positionAt(count) })
