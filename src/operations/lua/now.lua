-- Reads the fleet's clock.
-- Input:  nothing
-- Output: its microsecond, as text

local clock = require('redis/clock')

return cjson.encode(clock.text(clock.microseconds))
