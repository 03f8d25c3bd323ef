import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Timings } from '../../../src/base/timings.js';
import { isIdle } from '../../support/idle.js';
import { leftovers } from '../../support/stored.js';
import { waitFor } from '../../support/wait.js';
import { check, type Recorded } from './check.js';
import { outsideFaults, startReplicated, startSingle, workerFaults, type Faults } from './faults.js';
import { startFleet } from './fleet.js';
import { startLoad, type LoadShape } from './load.js';
import { createRandom } from './random.js';
import { createReceivers, deliveryKey } from './receivers.js';
import { withSite, type Producer } from './site.js';

const MAX_ATTEMPTS = 40;
const WORKERS = 3;

export interface Plan extends LoadShape {
  /** The least number. The load goes on until the last fault is over. */
  deliveries: number;
  /** By name. They start at even steps of the load. */
  faults: string[];
  /** The share of requests that receivers fail at random. */
  failureRate: number;
  timeoutMs: number;
  /** Once the load has ended, how long a fleet that is not idle may go without an arrival. */
  settleMs: number;
  /** How long an idle fleet has to tidy up. */
  tidyMs: number;
  /** Without them, workers are the `worker` command itself. */
  timings?: Partial<Timings>;
  /** Whether one worker is never killed, terminated or frozen. Its memory is sampled. */
  sparesOne: boolean;
  /** Whether the Sentinels and their servers speak TLS. */
  hasTls?: boolean;
  /** Faults of a test's own. */
  moreFaults?: (producer: Producer) => Faults;
  log?: (line: string) => void;
}

/** Waits for the fleet to be idle, for as long as something new arrives every `settleMs`. */
async function settle({ notifier }: Producer, settleMs: number, taken: string[]) {
  let [arrived, deadline] = [-1, 0];
  do {
    await sleep(250);
    const arrivedNow = new Set(taken).size;
    if (arrivedNow > arrived) [arrived, deadline] = [arrivedNow, performance.now() + settleMs];
  } while (performance.now() < deadline && !(await isIdle(notifier).catch(() => false)));
}

/** The keys that an idle fleet has not tidied away in this time. */
async function untidied(redis: Redis, tidyMs: number) {
  await waitFor('no leftovers', async () => (await leftovers(redis)).length === 0, tidyMs).catch(
    () => undefined,
  );
  return leftovers(redis);
}

async function readHistory({ notifier }: Producer) {
  const history: Recorded[] = [];
  let cursor: string | null | undefined;
  do {
    const page = await notifier.deliveries.list({ limit: 500, ...(cursor && { cursor }) });
    for (const { event, channel_id, state, reason, attempts } of page.items) {
      const key = deliveryKey(event.id, channel_id ?? '');
      history.push({ key, state, reason: reason?.message, attempts: attempts.length });
    }
    cursor = page.next_cursor;
  } while (cursor);
  return history;
}

/** Runs real workers under load and faults, lets them finish, and checks what became of every delivery. */
export function runFaults(plan: Plan) {
  const { seed, channels, log } = plan;
  const receivers = createReceivers(createRandom(seed, 'receivers'), plan.failureRate);
  const isReplicated = plan.faults.some((name) => name.startsWith('primary'));

  return withSite(async (site) => {
    const redis = await (isReplicated ? startReplicated(site, plan.hasTls) : startSingle(site));
    const environment = {
      ...redis.environment,
      NOTIFY_TIMEOUT_MS: String(plan.timeoutMs),
      NOTIFY_MAX_ATTEMPTS: String(MAX_ATTEMPTS),
      NOTIFY_KEEP_DELIVERED_COUNT: '1000000000',
    };
    const connect = () => site.connect(environment);
    const operator = connect();
    for (let channel = 0; channel < channels; channel++)
      await waitFor('a channel to be stored', () =>
        operator.notifier.channels.put(site.webhook(channel)).catch(() => false),
      );
    const fleet = await startFleet(
      () => site.spawnWorker(environment, plan.timings),
      WORKERS,
      plan.sparesOne ? 1 : 0,
    );

    const started = performance.now();
    const seconds = () => Math.round((performance.now() - started) / 1000);
    const load = startLoad(site, plan, connect, receivers.taken);
    const faults: Faults = {
      ...workerFaults(fleet),
      ...outsideFaults(site, receivers.misbehaving, channels),
      ...redis.faults(),
      ...plan.moreFaults?.(operator),
    };
    const ended = new AbortController();
    const reach = (share: number) =>
      waitFor(
        'the load',
        () => ended.signal.aborted || load.accepted.size >= plan.deliveries * share,
        Infinity,
      );

    async function inject(name: string, index: number) {
      await reach((index + 1) / (plan.faults.length + 1));
      if (ended.signal.aborted) return;
      await faults[name](createRandom(seed, `fault ${index}`));
      log?.(`${seconds()} s, ${load.accepted.size} accepted, ${receivers.taken.length} arrived: ${name}`);
      site.receiver.requests.length = 0;
    }
    const injected = Promise.all([reach(1), ...plan.faults.map(inject)]);
    try {
      await Promise.all([
        load.done,
        fleet.sampleMemory(ended.signal),
        injected.then(() => ended.abort()).then(load.finish),
      ]);
    } finally {
      ended.abort();
      load.finish();
    }

    await settle(operator, plan.settleMs, receivers.taken);
    const took = seconds();
    const history = await readHistory(operator);
    const refusedJobs = await operator.context.queues.inbox.getFailedCount();
    const { accepted, allowed } = load;
    const result = check({
      accepted,
      allowed,
      history,
      taken: receivers.taken,
      leftovers: await untidied(redis.client(), plan.tidyMs),
      maxAttempts: MAX_ATTEMPTS,
    });
    if (refusedJobs > 0) result.violations.push(`${refusedJobs} jobs of the inbox failed`);
    if (!(await isIdle(operator.notifier))) result.violations.push('the fleet is not idle');
    result.violations.push(...fleet.crashes());
    return {
      ...result,
      ...load.counts,
      failedAttempts: history.reduce((sum, { attempts }) => sum + attempts, 0) - result.delivered,
      seconds: took,
      memory: fleet.memory(),
      redisMiB: Math.round(Number(/used_memory:(\d+)/.exec(await redis.client().info())?.[1]) / 2 ** 20),
      errors: fleet.errors(),
    };
  }, receivers.handler);
}
