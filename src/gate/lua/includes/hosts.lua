-- How each host has lately answered: `quick`, `slow`, or not at all.

local clock = require('runtime/clock')
local keys = require('runtime/keys')
local names = require('runtime/names')

local hosts = {}

local REMEMBERED_MS = 60000

local speeds, written = {}, {}

-- A masked destination starts with its host, unless the channel's type has only one.
function hosts.of(channel)
  return names.digest(string.match(channel.destination or '', '^([^/]*)/') or channel.type or '')
end

function hosts.speedOf(host)
  if speeds[host] == nil then
    speeds[host] = redis.call('GET', keys.host(host))
  end
  return speeds[host]
end

function hosts.record(host, isSlow)
  local speed = isSlow and 'slow' or 'quick'
  if written[host] ~= speed then
    redis.call('SET', keys.host(host), speed, 'PX', clock.lifetime(REMEMBERED_MS))
    speeds[host], written[host] = speed, speed
  end
end

return hosts
