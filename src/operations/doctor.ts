import { z } from 'zod';
import { countChannelsByKey } from '../store/channels/reads.js';
import { MEMORY_SHARES } from '../intake/headroom.js';
import { messageOf } from '../base/errors.js';
import { describeName } from '../base/names.js';
import { readRedisInfo, type RedisInfo } from '../redis/info.js';
import { mayWait } from '../redis/replicas.js';
import { reviewRedis } from '../redis/review.js';
import { describeRedis } from '../redis/connection.js';
import { defineScript } from '../redis/script.js';
import { loadSettings, reviewProxy, unknownVariables, type Environment } from '../base/settings.js';
import { shorten } from '../base/text.js';
import { FormatError } from '../store/migrations/format.js';
import { openContext, type Context } from './context.js';
import { readFleetStatus, type FleetStatus } from '../dispatch/fleet.js';
import { readShortages } from './shortages.js';

const LONGEST_WAIT_MS = 60_000;
// Of the memory at which producers are refused.
const NEARLY_FULL = 0.9;

interface Finding {
  check: string;
  ok: boolean;
  message: string;
  fix: string | null;
}

export interface Diagnosis {
  ok: boolean;
  findings: Finding[];
}

function finding(check: string, message: string, fix: string | false = false): Finding {
  return { check, ok: fix === false, message, fix: fix || null };
}

const readLatestRefusal = defineScript<object, string>('operations/latest-refusal', z.string());

function checkVariables(environment: Environment): Finding {
  const unknown = unknownVariables(environment);
  if (unknown.length === 0) return finding('settings', 'The settings are valid.');
  const message = `These are not settings, and have no effect: ${unknown.join(', ')}.`;
  return finding('settings', message, 'Check their spelling against .env.example, or unset them.');
}

function checkMemory({ usedBytes, maxBytes }: RedisInfo): Finding[] {
  if (usedBytes === undefined || maxBytes === undefined) return [];
  const inMebibytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MiB`;
  const used = `Redis uses ${inMebibytes(usedBytes)}`;
  if (maxBytes === 0) return [finding('memory', `${used}, and has no maxmemory.`)];
  const limit = maxBytes * MEMORY_SHARES.producer;
  return [
    finding(
      'memory',
      `${used} of ${inMebibytes(maxBytes)}. New messages are refused above ${inMebibytes(limit)}.`,
      usedBytes > limit * NEARLY_FULL &&
        'Raise maxmemory. History is already giving way, and `cronengine-notify tenants list --sort bytes` shows who holds most.',
    ),
  ];
}

async function checkReplicas(context: Context, { replicas }: RedisInfo): Promise<Finding[]> {
  const required = context.settings.redisReplicas;
  if (required === 0) return [];
  if (required === undefined && !(await mayWait(context.store))) {
    const risk =
      'Redis denies WAIT, so messages are acknowledged before any replica has them, and a failover can lose them.';
    const fix = 'Allow WAIT in the ACL, or set NOTIFY_REDIS_REPLICAS=0 to accept that.';
    return [finding('replicas', risk, Boolean(replicas) && fix)];
  }
  try {
    await context.replicated(() => Promise.resolve());
    const message =
      required === undefined
        ? 'Whenever Redis has a replica, a message is acknowledged only once that has it.'
        : `At least ${required} of Redis's replicas confirmed a write.`;
    return [finding('replicas', message)];
  } catch (error) {
    const fix = 'Bring the replicas back, allow WAIT in the ACL, or set a lower NOTIFY_REDIS_REPLICAS.';
    return [finding('replicas', `No message can be acknowledged. ${messageOf(error)}`, fix)];
  }
}

async function checkKeys({ store, keyring }: Context): Promise<Finding> {
  const missing = Object.entries(await countChannelsByKey(store)).filter(([id]) => !keyring.ids.includes(id));
  if (missing.length === 0) return finding('keys', 'The key of every stored channel is present.');
  const named = missing.map(([id, count]) => `key ${id} seals ${count}`).join(', ');
  return finding(
    'keys',
    `NOTIFY_ENCRYPTION_KEYS does not open all stored channels (${named}). A worker without their key holds their deliveries.`,
    'Add the missing key to NOTIFY_ENCRYPTION_KEYS. If it is lost, delete those channels and store them again.',
  );
}

function checkWorkersKeys({ workersLackingKeys }: FleetStatus): Finding[] {
  return workersLackingKeys.map(({ name, missingKeyIds, isWorking }) =>
    finding(
      'keys',
      `The worker ${name} lacks key ${missingKeyIds.join(' and ')}, and ${isWorking ? 'holds the deliveries that need it' : 'takes no work'}.`,
      "Add it to that worker's NOTIFY_ENCRYPTION_KEYS.",
    ),
  );
}

function checkBacklog(status: FleetStatus, name: 'inbox' | 'deliveries'): Finding {
  const { backlog, oldestWaitingMs, isPaused } = status[name];
  const waiting = `Jobs to do in ${name === 'inbox' ? 'the stream and the inbox' : name}: ${backlog}.`;
  if (isPaused)
    return finding(
      'backlog',
      `${waiting} The queue is paused.`,
      `Run \`cronengine-notify queues resume ${name}\`.`,
    );
  return finding(
    'backlog',
    backlog === 0
      ? waiting
      : `${waiting} The first in line has waited ${Math.round(oldestWaitingMs / 1000)} s.`,
    oldestWaitingMs > LONGEST_WAIT_MS &&
      (name === 'inbox'
        ? "Start a worker. If one runs, its log says why 'the inbox is waiting'."
        : "Start more workers or raise NOTIFY_CONCURRENCY, and look for errors in the workers' logs."),
  );
}

async function checkRefusals({ store }: Context, { inbox }: FleetStatus): Promise<Finding> {
  if (inbox.failed === 0) return finding('refused', 'The inbox holds no refused message.');
  return finding(
    'refused',
    `Refused inbox messages: ${inbox.failed}. The latest: ${shorten(await readLatestRefusal(store, {}), 500)}`,
    "Correct the producer and send them again, then clear the inbox's failed jobs in Bull Board.",
  );
}

function checkFullChannels({ fullChannels: { count, someIds } }: FleetStatus): Finding[] {
  if (count === 0) return [];
  const message = `Channels whose backlog is full, so that every-run events are refused: ${count}, among them ${someIds.map(describeName).join(', ')}.`;
  return [
    finding('full', message, 'Mend or delete those channels, or raise maxmemory or NOTIFY_CHANNEL_BACKLOG.'),
  ];
}

async function checkDeployment(context: Context, findings: Finding[]): Promise<void> {
  const info = await readRedisInfo(context.store);
  findings.push(
    finding(
      'redis',
      `Redis ${info.version ?? 'of an unknown version'} answers at ${describeRedis(context.settings)}.`,
    ),
    ...reviewRedis(info).map(({ check, message, fix }) => finding(check, message, fix)),
    ...checkMemory(info),
    ...(await checkReplicas(context, info)),
  );
  const status = await readFleetStatus(context);
  findings.push(
    await checkKeys(context),
    ...checkWorkersKeys(status),
    status.workers > 0
      ? finding('workers', `Workers running: ${status.workers}.`)
      : finding(
          'workers',
          'No worker is running, so nothing is delivered.',
          'Start `cronengine-notify worker`, with the same REDIS_URL and NOTIFY_PREFIX.',
        ),
    ...(await readShortages(context.store)).map(({ problem, fix }) => finding('shortage', problem, fix)),
    checkBacklog(status, 'inbox'),
    checkBacklog(status, 'deliveries'),
    await checkRefusals(context, status),
    ...checkFullChannels(status),
  );
}

/** What is wrong with a deployment, and each fix. It changes no data, and throws only for wrong settings. */
export async function diagnose(environment: Environment): Promise<Diagnosis> {
  const context = openContext(loadSettings(environment));
  const findings = [checkVariables(environment)];
  const ignored = reviewProxy(environment, context.settings);
  if (ignored) findings.push(finding('proxy', ignored.message, ignored.fix));
  try {
    await context.use(() => checkDeployment(context, findings));
  } catch (error) {
    const fix =
      'Start Redis 7 or later, or correct REDIS_URL: its host, port, password, and rediss:// for TLS.';
    findings.push(
      error instanceof FormatError
        ? finding('format', error.problem, error.fix)
        : finding('redis', messageOf(error), fix),
    );
  } finally {
    await context.close();
  }
  return { ok: findings.every(({ ok }) => ok), findings };
}
