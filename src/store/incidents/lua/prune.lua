-- Takes incidents that have run out off the lists. Only one that was opened that long ago can have.
-- Input:  nothing
-- Output: true

local clock = require('redis/clock')
local keys = require('redis/keys')
local open = require('store/incidents/open')

local STRETCH = 100

local old = redis.call('ZCOUNT', open.list(), 0, clock.text(clock.microseconds - open.KEPT_MS * 1000))
-- Some are still failing, so each call starts at another place.
local from = old > STRETCH and clock.microseconds % old or 0
for _, jobId in ipairs(old > 0 and redis.call('ZRANGE', open.list(), from, from + STRETCH - 1) or {}) do
  if redis.call('EXISTS', keys.incident(jobId)) == 0 then
    open.close(jobId)
  end
end
return cjson.encode(true)
