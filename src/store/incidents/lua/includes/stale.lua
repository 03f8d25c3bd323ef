-- Which incidents have a record of each channel, and the changes after which those are to be reviewed. Both sets
-- sort by their members, which start with a channel's name, and so with its tenant.

local keys = require('redis/keys')

local stale = { INDEX = keys.incidents('by-channel'), WALKS = keys.incidents('stale') }

function stale.entryOf(channelId, jobId)
  return channelId .. '\n' .. jobId
end

function stale.jobOf(entry)
  return string.match(entry, '[^\n]*$')
end

-- The entries that start with `prefix`, after one of them.
function stale.entries(prefix, after, count)
  return redis.call(
    'ZRANGEBYLEX',
    stale.INDEX,
    '(' .. (after or prefix),
    '(' .. prefix .. '\255',
    'LIMIT',
    0,
    count
  )
end

function stale.walk(prefix, after)
  if stale.entries(prefix, after, 1)[1] then
    redis.call('ZADD', stale.WALKS, 0, prefix .. '\r' .. (after or prefix))
  end
end

function stale.noteChannel(channelId)
  stale.walk(channelId .. '\n')
end

function stale.noteTenant(tenant)
  stale.walk(tenant .. '\t')
end

return stale
