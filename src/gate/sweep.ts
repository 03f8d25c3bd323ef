import { z } from 'zod';
import { defineGateScript, linesLua, SWEEP_AFTER_MS, type GateContext } from './lines.js';

const CHANNELS_PER_SWEEP = 250;

/** Mends what a killed worker left: a wake-up that never came, a lease that ran out. Also acts on changed channels. */
export const sweepScript = defineGateScript<GateContext, boolean>(
  z.boolean(),
  linesLua,
  `for _, channelId in ipairs(call('SPOP', channelsKey('changed'), ${CHANNELS_PER_SWEEP})) do
    flush(channelId)
    advance(channelId)
  end
  for _, channelId in ipairs(call('ZRANGEBYSCORE', watched, '-inf', now, 'LIMIT', 0, ${CHANNELS_PER_SWEEP})) do
    local line = gateKey('line', channelId)
    -- A job that was removed by hand would hold the front of the line for ever.
    for _ = 1, 100 do
      local front = call('ZRANGE', line, 0, 0)[1]
      if not front or call('EXISTS', queueKey(front)) == 1 then break end
      call('ZREM', line, front)
    end
    call('ZADD', watched, 'XX', now + ${SWEEP_AFTER_MS}, channelId)
    advance(channelId)
  end
  return true`,
);

/** For a delivery that has just parked: its turn may have come while it could not yet be woken. */
export const advanceScript = defineGateScript<GateContext & { channel: string }, boolean>(
  z.boolean(),
  linesLua,
  `advance(input.channel) return true`,
);
