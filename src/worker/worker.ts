import { Keyring } from '../store/channels/keyring.js';
import { createEgress, type Egress } from '../egress/egress.js';
import { createRelay } from '../egress/mail/relay.js';
import { createMachinePolicy } from '../egress/policy.js';
import { createQueueReader } from '../intake/readers/queue-reader.js';
import { startStreamReader } from '../intake/readers/stream-reader.js';
import { createSharedMetrics } from '../operations/metrics.js';
import { openQueues } from '../redis/queues/open.js';
import { within } from '../base/deadline.js';
import { createComplainer, type Logger } from '../base/logger.js';
import { createProbes, serveProbes } from '../operations/probes.js';
import { readRedisInfo } from '../redis/info.js';
import { reviewRedis } from '../redis/review.js';
import { openStore, type Store } from '../redis/connection.js';
import { requireReplicas } from '../redis/replicas.js';
import type { Settings } from '../base/settings.js';
import { TIMINGS, type Timings } from '../base/timings.js';
import { startTracing } from '../base/tracing/start.js';
import { withFormat } from '../store/migrations/format.js';
import { fitToCapacity } from './capacity.js';
import { startDispatcher } from './dispatcher.js';
import { joinFleet } from './membership.js';
import { createDeliveryMetrics } from './metrics.js';
import { createProcessor } from './processor.js';
import { startUpkeep } from './upkeep.js';

/** What only code can change, for `dev` and for tests. */
export interface WorkerOverrides {
  egress?: Egress;
  timings?: Partial<Timings>;
}

interface RunningWorker {
  /** Where the probes are served. */
  url: string;
  /** Takes no more jobs and lets those under way finish. It returns in time even with Redis away. */
  stop(): Promise<void>;
}

async function warnOfSetUp(store: Store, logger: Logger): Promise<void> {
  for (const { message, fix } of reviewRedis(await readRedisInfo(store))) {
    if (fix === false) logger.info(message);
    else logger.warn(`${message} ${fix}`);
  }
}

/** Returns once the probes are served, which does not wait for Redis. */
export async function startWorker(
  wanted: Settings,
  logger: Logger,
  overrides: WorkerOverrides = {},
): Promise<RunningWorker> {
  const egress = overrides.egress ?? createEgress(wanted);
  const timings = { ...TIMINGS, ...overrides.timings };
  const settings = fitToCapacity(wanted, egress.capacity, logger);
  const tracing = await startTracing(logger);
  const complain = createComplainer(logger);
  const bare = openStore(settings, 'worker', (error) => {
    complain('cannot reach Redis', error);
  });
  // A worker has nobody waiting for an answer, and migrates by itself.
  const store = withFormat(bare, 0);
  const keyring = new Keyring(settings.encryptionKeys);
  const shared = createSharedMetrics({ store, settings });
  const relay = createRelay(settings);
  const parts = { settings, timings, store, keyring, logger, complain, tracing };
  const metrics = createDeliveryMetrics(shared.registry);
  const processor = createProcessor({ ...parts, transports: { https: egress, mail: relay }, metrics });
  const inboxParts = {
    ...parts,
    queues: openQueues(store),
    policy: createMachinePolicy(settings),
    countRefusal: shared.countRefusal,
    replicated: requireReplicas(store, settings.redisReplicas),
    clockSkewMs: () => membership.clockSkewMs(),
  };
  const options = {
    connection: store.redis,
    prefix: store.prefix,
    autorun: false,
    // BullMQ fails no job for its stalls. The dispatcher counts a delivery's.
    maxStalledCount: Number.MAX_SAFE_INTEGER,
    stalledInterval: timings.stallCheckMs,
    runRetryDelay: 1000,
  };
  let isAlive = true;
  let stopping: Promise<void> | undefined;

  function startWork(): { stop(): Promise<void> } {
    warnOfSetUp(store, logger).catch((error: unknown) => {
      complain('could not check Redis', error);
    });
    const queueReader = createQueueReader(inboxParts, options).on('error', (error) => {
      if (stopping === undefined) complain('the queue reported an error', error);
    });
    queueReader.run().catch((error: unknown) => {
      logger.fatal({ error }, 'the worker has stopped reading the inbox');
      isAlive = false;
    });
    const running = [
      startDispatcher({ ...parts, processor, sockets: egress.capacity }, options),
      startStreamReader(inboxParts),
      startUpkeep({ ...parts, processor }),
    ];
    return {
      async stop() {
        await Promise.allSettled([queueReader.close(), ...running.map((each) => each.stop())]);
      },
    };
  }

  const probes = createProbes({
    store: bare,
    metrics: shared,
    isAlive: () => isAlive,
    isStopping: () => stopping !== undefined,
    problem: () => membership.problem(),
  });
  const server = await serveProbes(probes, settings.host, settings.workerPort).catch((error: unknown) => {
    relay.close();
    store.redis.disconnect();
    throw error;
  });
  const membership = joinFleet(parts, startWork);

  async function stop(): Promise<void> {
    await within(settings.timeoutMs + timings.shutdownMarginMs, membership.stop(), () => {
      logger.warn(
        'Redis or the mail relay did not answer in time; another worker will take over what is unfinished',
      );
    });
    egress.close();
    relay.close();
    server.close();
    store.redis.disconnect();
    await tracing?.stop();
  }

  logger.info({ url: server.url, concurrency: settings.concurrency }, 'worker started');
  return { url: server.url, stop: () => (stopping ??= stop()) };
}
