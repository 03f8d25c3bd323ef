import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { Queue } from 'bullmq';
import { generateKey } from '../../src/store/channels/keyring.js';
import { createEgress, type Egress } from '../../src/egress/egress.js';
import { startStreamReader } from '../../src/intake/readers/stream-reader.js';
import { notifierOn } from '../../src/operations/notifier.js';
import { createComplainer, createLogger } from '../../src/base/logger.js';
import { loadSettings, type Environment } from '../../src/base/settings.js';
import { TIMINGS, type Timings } from '../../src/base/timings.js';
import { startWorker, type WorkerOverrides } from '../../src/worker/worker.js';
import { sharedCertificate } from './certificates.js';
import { openTestContext } from './context.js';
import { startDns } from './dns.js';
import { isIdle } from './idle.js';
import { runCommand, startWorkerProcess, type WorkerProcessOptions } from './processes.js';
import { startReceiver } from './receiver.js';
import { startRedis } from './redis.js';
import { kits } from './stand-ins/kits.js';
import { BRISK } from './timings.js';
import { waitFor } from './wait.js';

const NAMES = [
  '*.receiver.test',
  '127.0.0.1',
  'events.eu.pagerduty.com',
  ...Object.values(kits).map(({ host }) => host),
];

async function startServers(redisArguments: string[]) {
  const certificate = await sharedCertificate(NAMES);
  const directory = mkdtempSync(join(tmpdir(), 'notify-test-'));
  writeFileSync(join(directory, 'authority.pem'), certificate.cert);
  return { certificate, directory, redis: await startRedis(redisArguments), dns: await startDns() };
}

async function createWorld(
  { certificate, directory, redis, dns }: Awaited<ReturnType<typeof startServers>>,
  changes: Environment,
  cleanUps: (() => unknown)[],
) {
  const environment: Environment = {
    REDIS_URL: redis.url,
    NOTIFY_ENCRYPTION_KEYS: generateKey(),
    NOTIFY_ALLOWED_NETWORKS: '127.0.0.1/32',
    NOTIFY_DNS_SERVERS: dns.server,
    NOTIFY_WORKER_PORT: '0',
    NOTIFY_ADMIN_PORT: '0',
    NOTIFY_BACKOFF_BASE_MS: '50',
    NOTIFY_BACKOFF_MAX_MS: '200',
    NODE_EXTRA_CA_CERTS: join(directory, 'authority.pem'),
    ...changes,
  };
  const settingsWith = (more: Environment = {}) => loadSettings({ ...environment, ...more });
  const receiver = await startReceiver(certificate);
  const logs: string[] = [];
  const logger = createLogger('debug', { write: (line) => logs.push(line) });
  const inbox = new Queue('inbox', { connection: redis.client, prefix: '{cronengine}' }).on(
    'error',
    () => undefined,
  );
  cleanUps.push(receiver.stop, () => inbox.close());

  function connect(more?: Environment) {
    const context = openTestContext(settingsWith(more));
    cleanUps.push(context.close);
    return { context, notifier: notifierOn(context) };
  }

  const { context, notifier } = connect();
  // Its queues refuse commands until it has connected.
  if (changes.REDIS_URL === undefined) await context.use(() => Promise.resolve());

  const countWorkers = async () => (await notifier.overview()).workers;
  let joining: Promise<unknown> = Promise.resolve();

  /** Starts a worker, and waits until the fleet counts it. Workers take turns, so that none is taken for another. */
  function joined<Worker>(start: () => Promise<Worker>) {
    const started = joining.then(async () => {
      let fewest = await countWorkers();
      const worker = await start();
      await waitFor('the worker to join', async () => {
        const count = await countWorkers();
        fewest = Math.min(fewest, count);
        return count > fewest;
      });
      return worker;
    });
    joining = started;
    return started;
  }

  return {
    ...{ certificate, directory, redis, dns, receiver, environment, context, notifier, logs, logger },
    settingsWith,
    connect,
    /** A stock BullMQ client on the inbox. */
    inbox,
    /** Adds an entry to the stream. Text and bytes go as they are, and anything else as JSON. */
    stream: (data: unknown) =>
      redis.client.xadd(
        '{cronengine}:messages',
        '*',
        'data',
        typeof data === 'string' || Buffer.isBuffer(data) ? data : JSON.stringify(data),
      ),
    /** Runs after the test, the latest first. */
    onEnd: (cleanUp: () => unknown) => cleanUps.push(cleanUp),

    /** A worker in this process. `ports` sends a host name's requests to another port, for stand-ins. */
    async startWorker(
      more?: Environment,
      options: WorkerOverrides & { ports?: Record<string, number> } = {},
    ) {
      const settings = settingsWith(more);
      const real = createEgress(settings, certificate.cert);
      const egress: Egress = {
        ...real,
        send(request, triedBefore) {
          const url = new URL(request.url);
          url.port = String(options.ports?.[url.hostname] ?? url.port);
          // With no port, the request would go to 443, where no server of ours listens.
          if (url.port === '') throw new Error(`No stand-in serves ${url.hostname}.`);
          return real.send({ ...request, url }, triedBefore);
        },
      };
      const timings = { ...BRISK, ...options.timings };
      return joined(async () => {
        const worker = await startWorker(settings, logger, { egress, ...options, timings });
        cleanUps.push(() => {
          // Or it would wait out the requests that the test left hanging.
          const cutter = setInterval(() => receiver.sockets.forEach((socket) => socket.destroy()), 20);
          return worker.stop().finally(() => clearInterval(cutter));
        });
        return worker;
      });
    },

    /** The reader of the stream alone, with a connection that fails when Redis is away. */
    async startStreamReader(more?: Environment, timings?: Partial<Timings>) {
      const { context } = connect(more);
      await context.use(() => Promise.resolve());
      const reader = startStreamReader({
        ...context,
        timings: { ...TIMINGS, ...BRISK, ...timings },
        logger,
        complain: createComplainer(logger),
        countRefusal: () => undefined,
        clockSkewMs: () => 0,
      });
      cleanUps.push(reader.stop);
      return reader;
    },

    /** A worker in a process of its own. */
    async spawnWorker(more?: Environment, options?: WorkerProcessOptions) {
      const worker = startWorkerProcess({ ...environment, ...more }, options);
      cleanUps.push(worker.kill);
      return Object.assign(worker, { url: await worker.listening() });
    },

    run: (commandLine: string[], input?: string | Buffer, more?: Environment) =>
      runCommand(commandLine, { ...environment, ...more }, input),

    /** A webhook channel whose path on the receiver is `/<id>`. */
    webhook: (id: string | number, fields: object = {}) => ({
      id,
      type: 'webhook',
      url: receiver.url(`/${id}`),
      ...fields,
    }),

    /** Waits for a delivery to be delivered or failed. */
    finished: (receipt?: { delivery_id: string | null }, timeoutMs?: number) =>
      waitFor(
        'the delivery to finish',
        async () => {
          const delivery = await notifier.deliveries.get(receipt?.delivery_id ?? '');
          return delivery.state !== 'pending' && delivery;
        },
        timeoutMs,
      ),

    /** Waits until the inbox and its stream are empty and no delivery is pending. */
    drained: (timeoutMs?: number) => waitFor('the queues to drain', () => isIdle(notifier), timeoutMs),
  };
}

export type World = Awaited<ReturnType<typeof createWorld>>;

/**
 * Starts Redis and DNS for a test file. Each test calls the result for an empty deployment with its own
 * receiver and key, and all that it starts is stopped after it.
 */
export function useWorld(redisArguments: string[] = []): (changes?: Environment) => Promise<World> {
  let servers: Awaited<ReturnType<typeof startServers>>;
  const cleanUps: (() => unknown)[] = [];
  beforeAll(async () => {
    servers = await startServers(redisArguments);
  });
  afterEach(async () => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
    servers.dns.answers.clear();
    servers.dns.asked.clear();
    await servers.redis.client.flushall();
  });
  afterAll(async () => {
    await Promise.all([servers.redis.stop(), servers.dns.stop()]);
    rmSync(servers.directory, { recursive: true });
  });
  return (changes = {}) => createWorld(servers, changes, cleanUps);
}
