import type { ChildProcess } from 'node:child_process';
import { Queue } from 'bullmq';
// The built library, which tsx leaves as it is.
import { createNotifier, type Notifier } from 'cronengine-notify';
import { DELIVERIES_QUEUE, INBOX_QUEUE } from '../../src/redis/queues/queues.js';
import type { Environment } from '../../src/base/settings.js';
import type { Contender } from '../harness/drain.js';
import type { Lab } from '../harness/lab.js';
import { partsOf, type Notification, type Webhook } from '../harness/workload.js';

const PUTS_AT_ONCE = 50;

/** A deployment of ours. As a contender, its backlog is deliveries that the library has enqueued. */
export interface Service extends Contender {
  notifier: Notifier;
  deliveries: Queue;
  inbox: Queue;
  /** The same workers, with a backlog of single messages in the inbox. */
  throughInbox: Contender;
  store(channels: readonly Webhook[]): Promise<void>;
  /** Throws unless every one is queued. */
  enqueue(notifications: readonly Notification[]): Promise<void>;
  startWorker(changes?: Environment): Promise<ChildProcess>;
}

const messageOf = ({ event, channel }: Notification): object => ({
  tenant: channel.tenant,
  event,
  channels: [channel.id],
});

/** It has these channels stored, and no worker yet. */
export async function openService(
  lab: Lab,
  channels: readonly Webhook[],
  prefix = '{cronengine}',
): Promise<Service> {
  const { processes, redis, receiver, environment } = lab;
  const notifier = await createNotifier({
    prefix,
    redisUrl: environment.REDIS_URL,
    encryptionKeys: environment.NOTIFY_ENCRYPTION_KEYS,
    allowedNetworks: environment.NOTIFY_ALLOWED_NETWORKS,
    dnsServers: environment.NOTIFY_DNS_SERVERS,
  });
  const queueOptions = { connection: redis.client, prefix, skipMetasUpdate: true };
  const deliveries = new Queue(DELIVERIES_QUEUE, queueOptions);
  const inbox = new Queue(INBOX_QUEUE, queueOptions);
  const workers: ChildProcess[] = [];
  lab.onEnd(() => Promise.all([notifier.close(), deliveries.close(), inbox.close()]));

  async function finished(): Promise<number[]> {
    const times = await receiver.arrivals();
    await processes.until('the last deliveries to be recorded', async () => {
      return (await deliveries.getActiveCount()) === 0;
    });
    return times;
  }

  const service: Service = {
    profileName: 'our deliveries',
    notifier,
    deliveries,
    inbox,
    workers,
    async fill({ notifications }) {
      await deliveries.pause();
      await service.enqueue(notifications);
    },
    release: () => deliveries.resume(),
    finished,

    throughInbox: {
      profileName: 'our inbox messages',
      workers,
      async fill({ notifications }) {
        await inbox.pause();
        for (const part of partsOf(notifications)) {
          await inbox.addBulk(part.map((each) => ({ name: 'message', data: messageOf(each) })));
        }
      },
      release: () => inbox.resume(),
      finished,
    },

    async store(more) {
      for (const part of partsOf(more, PUTS_AT_ONCE)) {
        await Promise.all(
          part.map(({ tenant, ...channel }) =>
            (tenant === undefined ? notifier : notifier.tenant(tenant)).channels.put(channel),
          ),
        );
      }
    },

    async enqueue(notifications) {
      for (const part of partsOf(notifications)) {
        const receipts = await notifier.enqueue(part.map(messageOf));
        const queued = receipts.filter(({ status }) => status === 'queued').length;
        if (queued !== part.length) throw new Error(`Only ${queued} of ${part.length} messages were queued.`);
      }
    },

    async startWorker(changes = {}) {
      const profileName = `${lab.name}-${workers.length + 1}.cpuprofile`;
      const flags =
        lab.profile === undefined
          ? []
          : ['--cpu-prof', `--cpu-prof-dir=${lab.profile}`, `--cpu-prof-name=${profileName}`];
      const others = await deliveries.getWorkersCount();
      const commandLine = [process.execPath, ...flags, 'dist/cli/main.js', 'worker'];
      const worker = processes.start('The worker', commandLine, {
        ...environment,
        NOTIFY_PREFIX: prefix,
        ...changes,
      });
      workers.push(worker);
      // Only a worker that ends in good order writes its profile.
      if (lab.profile !== undefined) lab.onEnd(() => processes.stop(worker, 'SIGTERM'));
      await processes.until('the worker to start', async () => (await deliveries.getWorkersCount()) > others);
      return worker;
    },
  };
  await service.store(channels);
  return service;
}
