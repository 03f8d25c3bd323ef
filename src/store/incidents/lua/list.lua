-- Shows the next stretch of open incidents, newest first.
-- Input:  limit, tenant?, before?: a position, isUntold?: only those whose alert has reached no channel
-- Output: incidents: as `get` gives them, each with its position; reached?: where to go on, if there may be more

local incidents = require('store/incidents/incident')
local input = require('redis/request').input
local listing = require('redis/listing')
local viewOf = require('store/incidents/view')

local MOST_INCIDENTS, MOST_SIFTED = math.min(input.limit, 100), 1000
local MOST_BYTES = 128 * 1024

local listed, positionAt, reached =
  listing.before(incidents.list(input.tenant), input.before, input.isUntold and MOST_SIFTED or MOST_INCIDENTS)
local found, bytes = {}, 0
for index, jobId in ipairs(listed) do
  if not input.isUntold or redis.call('ZSCORE', incidents.UNTOLD, jobId) then
    local incident, size = viewOf(jobId)
    if incident then
      incident.position = positionAt(index)
      table.insert(found, incident)
    end
    bytes = bytes + size
  end
  if bytes >= MOST_BYTES or #found == MOST_INCIDENTS then
    return cjson.encode({ incidents = found, reached = positionAt(index) })
  end
end
return cjson.encode({ incidents = found, reached = reached })
