-- Shows one tenant.
-- Input:  tenant
-- Output: the tenant, or null

local input = require('redis/request').input
local tenants = require('store/tenants/tenant')
local viewOf = require('store/tenants/view')

return cjson.encode(tenants.exists(input.tenant) and viewOf(input.tenant) or cjson.null)
