export const INDEX_SHARDS = 16 ** 3;

/**
 * The history index: sorted sets in which every score is 0, so that they sort by delivery id, and so by time.
 * Each state has one. Channels, cron jobs and events share 4,096, in which a digest of the value comes before
 * the id. Redis keeps small sets compactly, so this takes a quarter of the memory of a key for each value.
 */
export const historyIndexLua = `
local function termOf(kind, value)
  local digest = redis.sha1hex(kind .. ' ' .. value)
  return { key = historyKey(string.sub(digest, 1, 3)), tag = string.sub(digest, 4, 15) }
end

local function termsOf(channelId, jobId, eventId)
  return { termOf('channel', channelId), termOf('job', jobId), termOf('event', eventId) }
end
`;
