import { Keyring } from '../store/channels/keyring.js';
import { countChannelsByKey } from '../store/channels/reads.js';
import { createEgress, type Egress } from '../egress/egress.js';
import { createRelay } from '../egress/mail/relay.js';
import { createMachinePolicy } from '../egress/policy.js';
import { createGate } from '../dispatch/gate.js';
import { createQueueReader } from '../intake/readers/queue-reader.js';
import { startStreamReader } from '../intake/readers/stream-reader.js';
import { createSharedMetrics } from '../operations/metrics.js';
import { openQueues } from '../redis/queues/queues.js';
import { DeliveryWorker } from '../redis/queues/turnover.js';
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
import { backoffStrategy } from './backoff.js';
import { fitToCapacity } from './capacity.js';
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

async function warnOfSetUp(store: Store, keyring: Keyring, logger: Logger): Promise<void> {
  for (const { message, fix } of reviewRedis(await readRedisInfo(store))) {
    if (fix === false) logger.info(message);
    else logger.warn(`${message} ${fix}`);
  }
  const missing = Object.keys(await countChannelsByKey(store)).filter((id) => !keyring.ids.includes(id));
  if (missing.length > 0) {
    logger.error(
      { key_ids: missing },
      'NOTIFY_ENCRYPTION_KEYS lacks a key that seals channels; their deliveries wait',
    );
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
  const store = openStore(settings, 'worker', (error) => {
    complain('cannot reach Redis', error);
  });
  const keyring = new Keyring(settings.encryptionKeys);
  const queues = openQueues(store);
  const shared = createSharedMetrics({ store, queues });
  let isAlive = true;
  let stopping: Promise<void> | undefined;

  const probes = createProbes({
    store,
    metrics: shared,
    isAlive: () => isAlive,
    isStopping: () => stopping !== undefined,
  });
  const server = await serveProbes(probes, settings.host, settings.workerPort).catch((error: unknown) => {
    store.redis.disconnect();
    throw error;
  });

  const gate = createGate(store, settings);
  const options = {
    connection: store.redis,
    prefix: store.prefix,
    autorun: false,
    // However often its workers are killed, a job does not fail for it.
    maxStalledCount: Number.MAX_SAFE_INTEGER,
    runRetryDelay: 1000,
  };
  const metrics = createDeliveryMetrics(shared.registry);
  const parts = { settings, timings, store, queues, keyring, gate, logger, complain, tracing };
  const relay = createRelay(settings);
  const processor = createProcessor({ ...parts, transports: { https: egress, mail: relay }, metrics });
  const inboxParts = {
    ...parts,
    policy: createMachinePolicy(settings),
    countRefusal: shared.countRefusal,
    replicated: requireReplicas(store, settings.redisReplicas),
  };
  const workers = [
    new DeliveryWorker(store, processor, {
      ...options,
      concurrency: settings.concurrency,
      lockDuration: timings.lockMs,
      lockRenewTime: timings.lockMs / 3,
      stalledInterval: timings.stallCheckMs,
      settings: { backoffStrategy },
    }),
    createQueueReader(inboxParts, options),
  ];
  for (const worker of workers) {
    worker.on('error', (error) => {
      if (stopping === undefined) complain('the queue reported an error', error);
    });
  }

  // It does not wait for the first heartbeat, which a full Redis refuses.
  const streamReader = startStreamReader(inboxParts);
  const upkeep = startUpkeep(parts);
  upkeep.joined
    .then(async () => {
      if (stopping !== undefined) return;
      warnOfSetUp(store, keyring, logger).catch((error: unknown) => {
        complain('could not check Redis', error);
      });
      await Promise.all(workers.map((worker) => worker.run()));
    })
    .catch((error: unknown) => {
      logger.fatal({ error }, 'the worker has stopped taking jobs');
      isAlive = false;
    });

  async function stop(): Promise<void> {
    const closed = Promise.allSettled([
      ...workers.map((worker) => worker.close()),
      streamReader.stop(),
      upkeep.stop(),
    ]);
    await within(settings.timeoutMs + timings.shutdownMarginMs, closed, () => {
      logger.warn('Redis did not answer in time; another worker will take over the jobs that are unfinished');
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
