-- Reads deliveries from the start of a list, until it has read its share.
-- Input:  ids
-- Output: deliveries: a list of { id, data, attempts, acceptedAt, state?, reason?, finishedAt?, superseded?, digest? },
--         without those that do not exist; count: how many of the ids it looked at

local bullmq = require('redis/queues/bullmq')
local clock = require('redis/clock')
local ids = require('store/deliveries/ids')
local input = require('redis/request').input
local record = require('store/deliveries/record')

local deliveries = {}
local count = record.each(input.ids, function(job)
  local marks = record.read(job.id, 'superseded', 'digest')
  job.superseded, job.digest = marks.superseded, marks.digest
  job.acceptedAt = clock.toWall(ids.millisecondsOf(job.id))
  job.attempts = bullmq.logLines(bullmq.deliveries, job.id)
  table.insert(deliveries, job)
  return #table.concat(job.attempts)
end)
return cjson.encode({ deliveries = deliveries, count = count })
