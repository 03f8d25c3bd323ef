-- Closes a job's incident, and one that a report which is still in the inbox would open.
-- Input:  tenant?, job, time: as for intake/accept
-- Output: whether there was an open one

local actions = require('intake/alerting/actions')
local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')
local sending = require('intake/sending')

local REMEMBERED_MS = 23 * 3600000

-- An entry of this very millisecond came before it, if it is in the stream already.
local closedAt = clock.now + math.min(1, redis.call('XLEN', keys.messages()))
redis.call('SET', keys.closed(input.job), clock.text(closedAt), 'PX', clock.lifetime(REMEMBERED_MS))
local wasOpen = actions.close({ tenant = input.tenant, job = input.job, receipts = {} })
sending.commit()
return cjson.encode(wasOpen)
