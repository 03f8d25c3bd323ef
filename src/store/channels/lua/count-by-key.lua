-- Counts the channels that each encryption key seals.
-- Input:  nothing
-- Output: the counts, by key id

local keyCounts = require('store/channels/key-counts')

return cjson.encode(keyCounts.read())
