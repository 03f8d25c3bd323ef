-- Gives the definitions that a channel has moved from, and at which an alert of this job may be open.
-- Input:  id, job
-- Output: a list of sealed texts

local incidents = require('store/incidents/incident')
local input = require('redis/request').input
local keys = require('redis/keys')

local record = incidents.readRecord(input.job, input.id)
return cjson.encode(
  redis.call('ZRANGEBYSCORE', keys.former(input.id), record and record.begunAt or 0, '+inf')
)
