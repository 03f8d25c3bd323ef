// A producer writes a delivery's place in the order just before its job. If it dies between, the place is given up.
const MISSING_JOB_MS = 10_000;

/** The order of one cron job's failures and recoveries on one channel. Follows `linesLua`. */
export const orderLua = `
-- The older delivery that this one must wait for, and its fields.
local function olderDelivery()
  local order = orderKey(input.job, input.channel)
  if call('ZRANGE', order, 0, 0)[1] == input.id then return end
  call('ZADD', order, microsecondsOf(input.id), input.id)
  while true do
    local id = call('ZRANGE', order, 0, 0)[1]
    if id == input.id then return end
    local older = readFields(queueKey(id), 'name', 'state', 'pass')
    local isComing = not older.name and microsecondsOf(id) / 1000 > now - ${MISSING_JOB_MS}
    if isComing or (older.name and not older.state) then return id, older end
    call('ZREM', order, id)
  end
end

-- Has the older delivery try again early: now, or straight after the attempt that it is making.
local function hurry(id, older)
  if older.pass then
    call('HSET', queueKey(id), 'isHurried', 1)
  elseif call('ZSCORE', gateKey('backoff', input.channel), id) then
    joinLine(input.channel, id, microsecondsOf(id))
  end
end

local function leaveOrder(state)
  local order = orderKey(input.job, input.channel)
  call('ZREM', order, input.id)
  local newer = call('ZRANGE', order, 0, 0)[1]
  if newer and call('HGET', queueKey(newer), 'heldBy') == 'order' then
    joinLine(input.channel, newer, microsecondsOf(newer))
  end

  -- Failed ones are marked when a later one gets through, since they outlive it in the history.
  local unsent, time = unsentKey(input.job, input.channel), microsecondsOf(input.id)
  if state == 'failed' then return call('ZADD', unsent, time, input.id) end
  for _, id in ipairs(call('ZRANGEBYSCORE', unsent, '-inf', time)) do
    call('ZREM', unsent, id)
    if id ~= input.id and call('EXISTS', queueKey(id)) == 1 then call('HSET', queueKey(id), 'superseded', 1) end
  end
end
`;
