-- The feed of what a scheduler should tell its customers: a stream, of which only the latest are kept. Each tenant
-- also has a stream of its own, so that no other's notices push its own out.

local batch = require('redis/batch')
local clock = require('redis/clock')
local holdings = require('store/tenants/holdings')
local keys = require('redis/keys')
local names = require('redis/names')
local tenants = require('store/tenants/tenant')

local notices = {}

local MOST_KEPT, TENANT_FEED_KEPT_MS = 10000, 30 * 24 * 3600000

-- Redis's Lua has no calendar. Years are counted from March here, which puts the leap day last.
local function timeText(milliseconds)
  local days, ofDay = math.floor(milliseconds / 86400000), milliseconds % 86400000
  -- From 1 March 1968. Every fourth year is a leap year until 2100.
  local sinceMarch = days + 671
  local years = math.floor((4 * sinceMarch + 3) / 1461)
  local ofYear = sinceMarch - math.floor(1461 * years / 4)
  local months = math.floor((5 * ofYear + 2) / 153)
  local year, month = 1968 + years + math.floor((months + 2) / 12), (months + 2) % 12 + 1
  local date = string.format('%d-%02d-%02d', year, month, ofYear - math.floor((153 * months + 2) / 5) + 1)
  local hour, minute = math.floor(ofDay / 3600000), math.floor(ofDay / 60000) % 60
  return string.format('%sT%02d:%02d:%06.3fZ', date, hour, minute, ofDay % 60000 / 1000)
end

local function field(name, json)
  return json and ',"' .. name .. '":' .. json or ''
end

local function quoted(text)
  return text and text ~= '' and cjson.encode(text)
end

-- How a notice's JSON names its tenant. Quotes within any other text are escaped, so nothing else can spell it.
function notices.markOf(tenant)
  return field('tenant', quoted(tenant))
end

-- Drops the oldest past about `count`, and notes from where the feed is whole. Says whether it dropped any.
function notices.trim(tenant, count)
  local feed = keys.notices(tenant)
  local hasDropped = redis.call('XTRIM', feed, 'MAXLEN', '~', count) > 0
  if hasDropped then
    local first = redis.call('XRANGE', feed, '-', '+', 'COUNT', 1)[1]
    redis.call('HSET', keys.tenant('record', tenant or ''), 'noticesFrom', first[1])
  end
  return hasDropped
end

local function add(tenant, id, data)
  redis.call('XADD', keys.notices(tenant), id, 'data', data)
  notices.trim(tenant, MOST_KEPT)
end

local function append(noticeType, about)
  local tenant = about.tenant or names.tenantOf(about.channel or '')
  if tenants.isErased(tenant) then
    return
  end
  -- The id is in the JSON too, so Redis cannot choose it.
  local microseconds = clock.unique()
  local id = string.format('%.0f-%d', math.floor(microseconds / 1000), microseconds % 1000)
  local at, jobId = timeText(clock.toWall(clock.now)), about.job and about.job ~= '' and names.idOf(about.job)
  local data = table.concat({
    string.format('{"id":"%s","type":"%s","at":"%s"', id, noticeType, at),
    notices.markOf(tenant),
    field('channel_id', quoted(names.idOf(about.channel or ''))),
    field('delivery_id', quoted(about.delivery)),
    field('job_id', jobId),
    field('reason', about.reason),
    '}',
  })
  clock.save()
  add(nil, id, data)
  if tenant then
    add(tenant, id, data)
    holdings.touch(tenant)
    redis.call('PEXPIRE', keys.notices(tenant), clock.lifetime(TENANT_FEED_KEPT_MS))
  end
end

-- `about` has whichever apply of `tenant`, `channel`, `delivery`, `job` and `reason`, the last as JSON text. A feed
-- whose key is damaged fails its readers, and must not fail deliveries too.
function notices.write(noticeType, about)
  batch.tryInTurn(append, noticeType, about)
end

return notices
