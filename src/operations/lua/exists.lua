-- Says whether a thing is known.
-- Input:  kind: as in operations/known, tenant?, id
-- Output: a boolean

local input = require('redis/request').input
local known = require('operations/known')

return cjson.encode(known[input.kind](input.tenant, input.id))
