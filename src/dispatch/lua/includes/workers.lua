-- The workers that are alive, each as { id, name, aliveUntil, missingKeyIds, isWorking }.

local clock = require('redis/clock')
local keys = require('redis/keys')

local workers = { KEY = keys.fleet('heartbeats') }

-- Gives them, and those that are presumed dead.
function workers.list()
  local alive, dead = {}, {}
  for _, text in ipairs(redis.call('HVALS', workers.KEY)) do
    local worker = cjson.decode(text)
    table.insert(worker.aliveUntil > clock.now and alive or dead, worker)
  end
  return alive, dead
end

return workers
