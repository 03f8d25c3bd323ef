-- Estimates what some tenants hold.
-- Input:  tenants
-- Output: the bytes of each

local batch = require('redis/batch')
local input = require('redis/request').input
local weighing = require('store/tenants/weighing')

local weights = {}
for index, tenant in ipairs(input.tenants) do
  weights[index] = batch.tryInTurn(weighing.holder, tenant).value or 0
end
return cjson.encode(weights)
