import { z } from 'zod';
import { reasonSchema, type Reason } from '../runtime/errors.js';
import { jsonText } from '../runtime/script.js';
import { defineGateScript, type GateContext, type GateDelivery } from './lines.js';
import { passageLua } from './passage.js';

export const TEST_WAIT_MS = 15_000;

// A waiting delivery is woken when its turn comes. This is only how long it sleeps if nothing else happens.
const PARK_MS = 10 * 60_000;
const MISSING_JOB_POLL_MS = 200;

const passSchema = z.object({
  verdict: z.literal('go'),
  /** Names this attempt, so that one which was taken over cannot report. */
  stamp: z.string(),
  attemptsSpent: z.number(),
  /** Set when the attempt comes before its backoff is over. It is then free, and the backoff stands. */
  dueInMs: z.number().optional(),
  isPooled: z.boolean(),
  /** The channel's last attempt timed out. */
  isHanging: z.boolean(),
  channel: z.object({
    id: z.string(),
    revision: z.string(),
    sealed: z.string(),
    learned: z.string().optional(),
    paceKey: z.string(),
    paceMs: z.number(),
  }),
});

export type Pass = z.infer<typeof passSchema>;

const answerSchema = z.discriminatedUnion('verdict', [
  passSchema,
  z.object({ verdict: z.literal('wait'), waitMs: z.number() }),
  z.object({ verdict: z.literal('refuse'), reason: jsonText(reasonSchema) }),
  // It ended earlier, and its worker died before telling BullMQ. There is a reason if it failed.
  z.object({ verdict: z.literal('ended'), reason: jsonText(reasonSchema).optional() }),
  // This worker's lock on the job has run out.
  z.object({ verdict: z.literal('lost') }),
]);

export type GateAnswer = z.infer<typeof answerSchema>;

interface Entry extends GateContext, GateDelivery {
  token: string;
  refusal: Reason | undefined;
  isTest: boolean;
  leaseMs: number;
  longestHoldMs: number;
}

export const enterScript = defineGateScript<Entry, GateAnswer>(
  answerSchema,
  passageLua,
  `id, jobKey = input.id, queueKey(input.id)
  if call('GET', jobKey .. ':lock') ~= input.token then return { verdict = 'lost' } end
  local job = readFields(jobKey, 'state', 'reason', 'spent', 'dueAt', 'heldBy', 'pass', 'replayedAt', 'hasHurried')
  if job.state then return { verdict = 'ended', reason = job.reason } end

  local channel = readChannel(input.channel)
  local since = tonumber(job.replayedAt) or microsecondsOf(id)
  local age, dueIn = now - math.floor(since / 1000), (tonumber(job.dueAt) or 0) - now
  if job.pass then
    release(channel.paceKey, channel.paceMs, true)
    call('HDEL', jobKey, 'pass')
  end

  local function refuse(reason)
    local text = cjson.encode(reason)
    stopWaiting()
    finish('failed', text)
    advance(input.channel)
    return { verdict = 'refuse', reason = text }
  end

  local function refusalOf()
    if input.refusal and not job.replayedAt then return input.refusal end
    -- A channel stored again under the same id does not inherit what was pending for the deleted one.
    if since <= (tonumber(channel.deletedAt) or 0) then channel.sealed = nil end
    if input.isTest and channel.sealed then
      return age > ${TEST_WAIT_MS} and { code = 'expired', message = 'No worker took the test in time.' }
    end
    if isGone(channel) and not channel.disabled then
      return { code = 'channel_gone', message = 'Not sent, as the channel is gone. ' .. cjson.decode(channel.reason).message }
    end
    return closedReason(channel)
  end

  local function wait(milliseconds)
    local left = input.longestHoldMs - age
    if left <= 0 then
      return refuse({ code = 'expired', message = 'It was still held back when its time ran out, and was not sent.' })
    end
    -- Spread out by id, so that deliveries which parked together do not all come back together.
    local waitMs = math.min(milliseconds or ${PARK_MS} + since % ${PARK_MS / 5}, left)
    call('HSET', jobKey, 'readyAt', now + waitMs)
    return { verdict = 'wait', waitMs = waitMs }
  end

  local function go()
    local stamp, isPooled = string.format('%x', microseconds), channel.failures > 0 and not input.isTest
    call('HSET', jobKey, 'pass', stamp)
    if not input.isTest then
      takeLease(gateKey('leases', channel.id), input.leaseMs)
      if isPooled then takeLease(poolLeases, input.leaseMs) end
      if channel.paceMs > 0 then call('SET', gateKey('busy', channel.paceKey), id, 'PX', input.leaseMs) end
    end
    if job.heldBy then
      stopWaiting()
      advance(channel.id)
    end
    return { verdict = 'go', stamp = stamp, attemptsSpent = tonumber(job.spent) or 0, dueInMs = dueIn > 0 and dueIn or nil,
      isPooled = isPooled, isHanging = isPooled and cjson.decode(channel.reason or '{}').code == 'timeout', channel = { id = channel.id, revision = channel.revision, sealed = channel.sealed,
      learned = channel.learned, paceKey = channel.paceKey, paceMs = channel.paceMs } }
  end

  local refusal = refusalOf()
  if refusal then return refuse(refusal) end
  if input.isTest then return go() end

  if dueIn > 0 and call('ZSCORE', gateKey('backoff', channel.id), id) then return wait(dueIn) end

  if input.isOrdered then
    local olderId, older = olderDelivery()
    if olderId then
      stopWaiting()
      call('HSET', jobKey, 'heldBy', 'order', 'hasHurried', 1)
      if not job.hasHurried then hurry(olderId, older) end
      return wait(not older.name and ${MISSING_JOB_POLL_MS} or nil)
    end
  end

  local rank = job.heldBy and tonumber(call('ZSCORE', gateKey('line', channel.id), id))
    or job.spent and retryRankOf(input.isOrdered) or rankOf(input.isOrdered, since)
  local obstacle, free = obstacleOf(channel, rank)
  if obstacle or (not input.isOrdered and incidentsInLine(channel.id) >= free) then
    joinLine(channel.id, id, rank)
    return wait()
  end
  return go()`,
);
