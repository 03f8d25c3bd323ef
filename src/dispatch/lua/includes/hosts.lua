-- How each host has lately answered: `quick`, `slow`, or not at all.

local clock = require('redis/clock')
local keys = require('redis/keys')
local names = require('redis/names')

local hosts = {}

local REMEMBERED_MS = 60000
local SUCCESSES_TO_CLEAR = 8

-- Each is how many more quick successes the host owes before it counts as quick.
local debts = {}

-- A masked destination starts with its host, unless the channel's type has only one.
function hosts.of(channel)
  return names.digest(string.match(channel.destination or '', '^([^/]*)/') or channel.type or '')
end

local function debtOf(host)
  if debts[host] == nil then
    debts[host] = tonumber(redis.call('GET', keys.host(host))) or false
  end
  return debts[host]
end

function hosts.speedOf(host)
  local debt = debtOf(host)
  return debt and (debt > 0 and 'slow' or 'quick')
end

-- A quick failure says nothing: a slow host still refuses at once what it does not know.
function hosts.record(host, isSlow, isDelivered)
  if isSlow or isDelivered then
    debts[host] = isSlow and SUCCESSES_TO_CLEAR or math.max(0, (debtOf(host) or 0) - 1)
    redis.call('SET', keys.host(host), debts[host], 'PX', clock.lifetime(REMEMBERED_MS))
  end
end

return hosts
