import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generateKey } from '../../../src/store/channels/keyring.js';
import { createEgress } from '../../../src/egress/egress.js';
import { openTestContext } from '../../support/context.js';
import { notifierOn } from '../../../src/operations/notifier.js';
import { createLogger } from '../../../src/base/logger.js';
import { loadSettings, type Environment } from '../../../src/base/settings.js';
import type { Timings } from '../../../src/base/timings.js';
import { startWorker } from '../../../src/worker/worker.js';
import { createCertificate } from '../../support/certificates.js';
import { startDns } from '../../support/dns.js';
import { startProcess, startWorkerProcess } from '../../support/processes.js';
import { startReceiver, type Handler } from '../../support/receiver.js';
import { BRISK } from '../../support/timings.js';
import { trust } from '../../support/trust.js';
import { waitFor } from '../../support/wait.js';

async function openSite(cleanUps: (() => unknown)[], handler?: Handler) {
  function own<Server extends { stop(): unknown }>(server: Server) {
    cleanUps.push(() => server.stop());
    return server;
  }
  const certificate = await createCertificate();
  const directory = mkdtempSync(join(tmpdir(), 'notify-faults-'));
  cleanUps.push(() => rmSync(directory, { recursive: true }));
  const files = { cert: join(directory, 'cert.pem'), key: join(directory, 'key.pem') };
  writeFileSync(files.cert, certificate.cert);
  writeFileSync(files.key, certificate.key);
  const authorities = join(directory, 'authorities.pem');
  writeFileSync(authorities, certificate.cert);
  const dns = own(await startDns());
  const receiver = own(await startReceiver(certificate, handler));
  const environment: Environment = {
    NOTIFY_ENCRYPTION_KEYS: generateKey(),
    NOTIFY_ALLOWED_NETWORKS: '127.0.0.1/32',
    NOTIFY_DNS_SERVERS: dns.server,
    NOTIFY_WORKER_PORT: '0',
    NOTIFY_BACKOFF_BASE_MS: '50',
    NOTIFY_BACKOFF_MAX_MS: '1000',
    NODE_EXTRA_CA_CERTS: authorities,
  };
  let isOpen = true;
  cleanUps.push(() => (isOpen = false));
  type WithRedis = Environment & { REDIS_URL: string };

  return {
    ...{ files, dns, receiver, environment },
    /** Has a server stopped along with the site. */
    own,
    webhook: (id: string | number) => ({ id, type: 'webhook', url: receiver.url(`/${id}`) }),

    /** A certificate for Redis that holds no address, and is trusted here and by workers spawned from now on. */
    async certifyRedis() {
      const { cert, key } = await createCertificate(['localhost']);
      const paths = { cert: join(directory, 'redis-cert.pem'), key: join(directory, 'redis-key.pem') };
      writeFileSync(paths.cert, cert);
      writeFileSync(paths.key, key);
      appendFileSync(authorities, `\n${cert}`);
      cleanUps.push(trust(cert));
      return paths;
    },

    /** A producer, with three ways in. Each throws unless Redis has acknowledged the message. */
    connect(more: WithRedis) {
      const context = openTestContext(loadSettings({ ...environment, ...more }));
      cleanUps.push(context.close);
      const notifier = notifierOn(context);
      return {
        context,
        notifier,
        library: (message: unknown) => notifier.enqueue(message),
        inbox: (message: unknown) =>
          context.use(() => context.replicated(() => context.queues.inbox.add('message', message))),
        stream: (message: unknown) =>
          context.use(() =>
            context.replicated(() =>
              context.store.redis.xadd(
                `${context.store.prefix}:messages`,
                '*',
                'data',
                JSON.stringify(message),
              ),
            ),
          ),
      };
    },

    /** A worker in this process. */
    async startWorker(more: WithRedis) {
      const settings = loadSettings({ ...environment, ...more });
      own(
        await startWorker(settings, createLogger('silent'), {
          egress: createEgress(settings, certificate.cert),
          timings: BRISK,
        }),
      );
    },

    /** Without `timings`, it is the `worker` command itself. */
    async spawnWorker(more: WithRedis, timings?: Partial<Timings>) {
      // A fault that outlives a failed run must not leave a process behind.
      if (!isOpen) throw new Error('The site has been closed.');
      const settings = { ...environment, ...more };
      const worker = timings ? startWorkerProcess(settings, { timings }) : startProcess(['worker'], settings);
      cleanUps.push(worker.kill);
      // Several start at once, from source, on a machine that may be busy.
      await waitFor(
        'a worker to start',
        () => worker.output.stdout || worker.child.exitCode !== null,
        90_000,
      );
      const url = await worker.listening();
      const get = (path: string) => fetch(url + path, { headers: { connection: 'close' } });
      return {
        ...worker,
        status: async (path: string) => (await get(path)).status,
        async metrics(...names: string[]) {
          const text = await (await get('/metrics')).text();
          return names.map((name) => Number(new RegExp(`^${name} (.+)$`, 'm').exec(text)?.[1]));
        },
        /** Sends SIGTERM, and gives the exit code. */
        terminate() {
          worker.child.kill('SIGTERM');
          return worker.exited;
        },
      };
    },
  };
}

export type Site = Awaited<ReturnType<typeof openSite>>;
export type Producer = ReturnType<Site['connect']>;
export type WorkerProcess = Awaited<ReturnType<Site['spawnWorker']>>;

/** All that a deployment needs apart from Redis, for as long as `work` runs. It needs no test runner. */
export async function withSite<Result>(work: (site: Site) => Promise<Result>, handler?: Handler) {
  const cleanUps: (() => unknown)[] = [];
  try {
    return await work(await openSite(cleanUps, handler));
  } finally {
    while (cleanUps.length > 0) await cleanUps.pop()?.();
  }
}
