-- A delivery's id is the microsecond of its acceptance, so ids sort by age.

local ids = { LENGTH = 14 }

-- For this long, a repeat of an event for a channel leads to the same id.
ids.DEDUPLICATION_MS = 24 * 3600000

function ids.at(microseconds)
  return string.format('d%013x', microseconds)
end

function ids.microsecondsOf(id)
  return tonumber(string.sub(id, 2), 16)
end

function ids.millisecondsOf(id)
  return math.floor(ids.microsecondsOf(id) / 1000)
end

return ids
