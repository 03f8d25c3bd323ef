import { z } from 'zod';
import { FAILING_AFTER } from '../channels/record.js';
import type { Outcome } from '../providers/provider.js';
import { defineGateScript, RECENT_SUCCESS_MS, type GateContext, type GateDelivery } from './lines.js';
import { passageLua } from './passage.js';

const MOST_ATTEMPTS_KEPT = 100;
// Providers ban senders who keep calling dead webhooks.
const GONE_MS = 5 * 60_000;

/** How an attempt ended, as far as the gate cares. `reason` and `attempt` are JSON, stored as they are. */
export interface Report {
  /** `unsent`: no request was made, so nothing is learned or spent. */
  outcome: Outcome['kind'] | 'unsent';
  reason?: string | undefined;
  attempt?: string;
  /** Set when the delivery goes on; otherwise it ends here. */
  retryInMs?: number | undefined;
  attemptsSpent?: number;
  pauseMs?: number | undefined;
  pausesProvider?: boolean | undefined;
}

interface Exit extends GateContext, GateDelivery, Report {
  stamp: string;
  isPooled: boolean;
  revision: string;
  paceKey: string;
  paceMs: number;
  probeBaseMs: number;
  probeMaxMs: number;
}

/** Answers whether a newer event asks for the next attempt to come early. */
export const leaveScript = defineGateScript<Exit, boolean>(
  z.boolean(),
  passageLua,
  `id, jobKey = input.id, queueKey(input.id)
  local job = readFields(jobKey, 'pass', 'isHurried', 'failedReason')
  if job.pass ~= input.stamp then return false end
  release(input.paceKey, input.paceMs, input.isPooled)
  call('HDEL', jobKey, 'pass', 'isHurried', 'failedReason')
  if input.attempt and call('RPUSH', jobKey .. ':logs', input.attempt) > ${MOST_ATTEMPTS_KEPT} then
    call('LPOP', jobKey .. ':logs')
  end

  local key = channelKey(input.channel)
  local channel = readFields(key, 'revision', 'type', 'failures', 'succeededAt', 'goneUntil')
  local failures = tonumber(channel.failures) or 0
  if input.pauseMs then
    pauseFor(gateKey('pause', input.paceKey), input.pauseMs)
    if input.pausesProvider and channel.type then pauseFor(gateKey('provider-pause', channel.type), input.pauseMs) end
  end

  local function recordHealth(outcome)
    if outcome == 'delivered' then
      if failures >= ${FAILING_AFTER} then flush(input.channel) end
      if failures > 0 or channel.goneUntil then forgetFailures(input.channel) end
      if (tonumber(channel.succeededAt) or 0) < now - ${RECENT_SUCCESS_MS / 10} then call('HSET', key, 'succeededAt', now) end
    elseif outcome == 'retry' then
      call('HDEL', key, 'succeededAt', 'goneUntil')
      call('HSET', key, 'failures', failures + 1, 'reason', input.reason)
      local doublings = failures + 1 - ${FAILING_AFTER}
      if doublings >= 0 then
        call('HSET', key, 'probeAt', now + math.min(input.probeBaseMs * 2 ^ math.min(doublings, 20), input.probeMaxMs))
      end
      updateStatus(input.channel)
    elseif outcome == 'gone' then
      call('HDEL', key, 'succeededAt', 'failures', 'probeAt')
      call('HSET', key, 'goneUntil', now + ${GONE_MS}, 'reason', input.reason)
      updateStatus(input.channel)
    elseif outcome == 'failed' and failures < ${FAILING_AFTER} and (failures > 0 or channel.goneUntil) then
      -- A refusal breaks a row of failures, but only a success ends the status failing and frees the backlog.
      forgetFailures(input.channel)
    end
  end
  -- A late answer from an old URL says nothing of the new one.
  local isCurrent = channel.revision == input.revision
  if isCurrent then recordHealth(input.outcome) end

  local isEarly = job.isHurried ~= nil or not isCurrent
  if input.retryInMs then
    call('HSET', jobKey, 'spent', input.attemptsSpent, 'dueAt', now + input.retryInMs, 'heldBy', 'channel',
      'readyAt', now + input.retryInMs)
    if not isEarly then call('ZADD', gateKey('backoff', input.channel), retryRankOf(input.isOrdered), id) end
  elseif input.outcome ~= 'unsent' then
    finish(input.outcome == 'delivered' and 'delivered' or 'failed', input.reason)
  end

  advance(input.channel)
  if input.paceMs > 0 then advance(nextAtDestination(input.paceKey)) end
  if input.isPooled then advance(nextInPool()) end
  return isEarly`,
);
