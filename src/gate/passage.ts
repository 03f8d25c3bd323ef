import { linesLua } from './lines.js';
import { orderLua } from './order.js';

/** What entering and leaving share, for the delivery that `input` names. They set `id` and `jobKey` first. */
export const passageLua = `${linesLua}${orderLua}
local id, jobKey

local function pauseFor(key, milliseconds)
  if milliseconds > 0 and milliseconds > call('PTTL', key) then call('SET', key, 1, 'PX', milliseconds) end
end

local function takeLease(key, milliseconds)
  call('ZADD', key, now + milliseconds, id)
  call('PEXPIRE', key, milliseconds)
end

-- Gives back all that an attempt held. A pace counts from here, so no delay on the way can bunch requests up.
local function release(paceKey, paceMs, wasPooled)
  call('ZREM', gateKey('leases', input.channel), id)
  if wasPooled then call('ZREM', poolLeases, id) end
  if paceMs == 0 then return end
  if call('GET', gateKey('busy', paceKey)) == id then call('DEL', gateKey('busy', paceKey)) end
  pauseFor(gateKey('pause', paceKey), paceMs)
end

local function stopWaiting()
  call('ZREM', gateKey('line', input.channel), id)
  call('ZREM', gateKey('backoff', input.channel), id)
  call('HDEL', jobKey, 'heldBy')
end

local function finish(state, reason)
  call('HSET', jobKey, 'state', state)
  if reason then call('HSET', jobKey, 'reason', reason) end
  call('ZREM', historyKey('pending'), id)
  call('ZADD', historyKey(state), 0, id)
  if input.isOrdered then leaveOrder(state) end
end
`;
