-- Writes a mark for WAIT to follow. It is sent to one node as it is, and needs no format.
-- Input:  the mark's key
-- Output: nothing

-- A full Redis takes a script's write once that has deleted something.
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], '', 'PX', 60000)
