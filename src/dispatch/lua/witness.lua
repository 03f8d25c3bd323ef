-- Records a refusal that may be about us, and gives the evidence: who else has met it since their type last worked.
-- Input:  id, type, claimedAt; refusal: the same text for the same refusal; party: the same for related destinations
-- Output: parties: how many; isSingledOut: another has got through since this delivery was first refused

local clock = require('redis/clock')
local input = require('redis/request').input
local keys = require('redis/keys')
local names = require('redis/names')
local outages = require('dispatch/outages')
local record = require('store/deliveries/record')

local key, workedAt =
  keys.allowance('refused', input.type .. input.refusal), outages.read(input.type).workedAt
redis.call('ZADD', key, 'GT', input.claimedAt, names.digest(input.party))
redis.call('ZREMRANGEBYSCORE', key, '-inf', '(' .. clock.text(workedAt))
redis.call('PEXPIRE', key, clock.lifetime(outages.KEPT_MS))
if record.isUnfinished(input.id) then
  redis.call('HSETNX', record.key(input.id), 'refusedAt', input.claimedAt)
end
return cjson.encode({
  parties = redis.call('ZCARD', key),
  isSingledOut = (tonumber(record.read(input.id, 'refusedAt').refusedAt) or workedAt) < workedAt,
})
