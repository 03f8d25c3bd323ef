-- Shows the next stretch of open incidents, newest first.
-- Input:  limit, tenant?, before?: a position
-- Output: incidents: as `get` gives them, each with its position; reached?: where to go on, if there may be more

local input = require('redis/request').input
local listing = require('redis/listing')
local open = require('store/incidents/open')
local viewOf = require('store/incidents/view')

local MOST_INCIDENTS = 100
local MOST_CHANNELS = 300

local listed, positions, reached =
  listing.before(open.list(input.tenant), input.before, math.min(input.limit, MOST_INCIDENTS))
local incidents, channels = {}, 0
for index, jobId in ipairs(listed) do
  local incident = viewOf(jobId)
  if incident then
    incident.position, channels = positions[index], channels + #incident.channels
    table.insert(incidents, incident)
  end
  if channels >= MOST_CHANNELS then
    return cjson.encode({ incidents = incidents, reached = positions[index] })
  end
end
return cjson.encode({ incidents = incidents, reached = reached })
