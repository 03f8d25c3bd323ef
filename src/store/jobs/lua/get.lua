-- Shows one cron job.
-- Input:  tenant?, id
-- Output: as in store/jobs/view, or null

local input = require('redis/request').input
local keys = require('redis/keys')
local viewOf = require('store/jobs/view')

local key = keys.jobs(input.tenant)
local text = redis.call('HGET', key, input.id)
return cjson.encode(text and viewOf(key, input.tenant, input.id, text) or cjson.null)
