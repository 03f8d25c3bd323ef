import { z } from 'zod';
import { channelLua } from '../channels/record.js';
import { incidentSchema } from '../contract/event.js';
import { historyIndexLua } from '../deliveries/history-index.js';
import { DEDUPLICATION_MS, deliveryLua } from '../deliveries/job.js';
import { reasonSchema, type Reason } from '../runtime/errors.js';
import { defineScript, luaList } from '../runtime/script.js';
import { incidentsLua, type RunFacts } from './incidents.js';

// Only bounds the order of a delivery whose job was never added. A finished one leaves it at once.
const ORDER_KEPT_MS = 30 * 24 * 3_600_000;

export interface Reservable {
  job: string;
  run: RunFacts | undefined;
  isTest: boolean | undefined;
  candidates: {
    event: string;
    channel: string;
    isOrdered: boolean;
    isConditional: boolean;
    refusal: Reason | undefined;
  }[];
}

const reservationSchema = z.object({
  id: z.string(),
  isRepeat: z.boolean().optional(),
  /** The job has been added before, and must not be again. */
  hasJob: z.boolean().optional(),
  refusal: reasonSchema.optional(),
});

const reservedSchema = z.object({
  incident: incidentSchema.optional(),
  /** One for each candidate: null where the rules send nothing. */
  reservations: luaList(reservationSchema.nullable()),
});

export type Reserved = z.infer<typeof reservedSchema>;

/**
 * The first of intake's two writes, and the one that decides: it counts runs, drops duplicates, and gives each new
 * delivery its id, its index entries and its place in the order. The second adds the jobs. A repeat after a crash
 * between them finds the same ids, still pending and with no job, and so completes the work.
 */
export const reserveScript = defineScript<{ messages: Reservable[] }, Reserved[]>(
  luaList(reservedSchema),
  `${channelLua}${deliveryLua}${historyIndexLua}${incidentsLua}
  local lastTime = math.max(microseconds, tonumber(call('GET', historyKey('clock'))) or 0)
  local startTime, closed = lastTime, {}

  local function refusalOf(candidate)
    local id = candidate.channel
    if closed[id] == nil then
      local channel = readFields(channelKey(id), 'sealed', 'disabled', 'deletedAt')
      channel.id = id
      closed[id] = closedReason(channel) or false
    end
    return candidate.refusal or closed[id] or nil
  end

  -- What has been seen is spread over 4,096 sorted sets by digest, as a key for each would take four times the memory.
  local seenSince = string.format('%.0f', microseconds - ${DEDUPLICATION_MS * 1000})
  local function seenEntry(digest) return seenKey(string.sub(digest, 1, 3)), string.sub(digest, 4, 22) end

  local function lookUp(candidate, suffix)
    local digest = redis.sha1hex(candidate.event .. '\\n' .. candidate.channel .. suffix)
    local time = tonumber(call('ZSCORE', seenEntry(digest)))
    return digest, time and time > tonumber(seenSince) and idAt(time)
  end

  local function remember(digest, time)
    local key, member = seenEntry(digest)
    call('ZREMRANGEBYSCORE', key, '-inf', seenSince)
    call('ZADD', key, time, member)
    call('PEXPIRE', key, '${DEDUPLICATION_MS}')
  end

  local function takeOrder(message, candidate, id)
    if not candidate.isOrdered then return end
    local order = orderKey(message.job, candidate.channel)
    call('ZADD', order, microsecondsOf(id), id)
    call('PEXPIRE', order, ${ORDER_KEPT_MS})
  end

  local function reserve(message, candidate)
    local digest, id = lookUp(candidate, '')
    -- A refusal is remembered apart, so that the event still goes out when it comes again with the channel mended.
    local refusal = not id and not message.isTest and refusalOf(candidate) or nil
    if refusal then digest, id = lookUp(candidate, '\\n' .. refusal.message) end

    if id then
      local hasJob = not call('ZSCORE', historyKey('pending'), id) or call('EXISTS', queueKey(id)) == 1
      if not hasJob then takeOrder(message, candidate, id) end
      return { id = id, isRepeat = true, hasJob = hasJob, refusal = refusal }
    end

    lastTime = lastTime + 1
    id = idAt(lastTime)
    remember(digest, lastTime)
    call('ZADD', historyKey('pending'), '0', id)
    for _, term in ipairs(termsOf(candidate.channel, message.job, candidate.event)) do
      call('ZADD', term.key, '0', term.tag .. id)
    end
    takeOrder(message, candidate, id)
    return { id = id, refusal = refusal }
  end

  local results = {}
  for index, message in ipairs(input.messages) do
    local result, isTold = { reservations = {} }, {}
    local function isRefused(channelId)
      for _, candidate in ipairs(message.candidates) do
        if candidate.channel == channelId then return refusalOf(candidate) end
      end
    end
    local decision = message.run and decide(message.job, message.run, isRefused)
    if decision then
      result.incident = { failures = decision[1], started_at = decision[2] }
      for _, channelId in ipairs(decision[3]) do isTold[channelId] = true end
    end
    for position, candidate in ipairs(message.candidates) do
      local isDue = not candidate.isConditional or isTold[candidate.channel]
      result.reservations[position] = isDue and reserve(message, candidate) or cjson.null
    end
    results[index] = result
  end
  if lastTime > startTime then call('SET', historyKey('clock'), lastTime) end
  return results`,
);
