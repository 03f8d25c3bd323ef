import { randomBytes } from 'node:crypto';
import { startAdmin } from '../../../src/admin/server.js';
import { createLogger } from '../../../src/base/logger.js';
import { loadSettings, type Environment } from '../../../src/base/settings.js';
import { sampleEvent } from '../../../test/support/events.js';
import { openService, type Service } from '../../contenders/service.js';
import type { Lab } from '../../harness/lab.js';
import { FICKLE_PATH } from '../../harness/receiver.js';
import { createBatch, createChannels, ofTenant, partsOf, type Webhook } from '../../harness/workload.js';

export const LARGE_TENANT = 'large';
const AN_HOUR = '3600000';
const NAMES = ['Nightly invoice sync', 'Warm the cache', 'Datenbank prüfen', 'Резервная копия'];

/** A deployment with a worker and `admin`, at rest. */
export interface Fleet extends Service {
  environment: Environment;
  adminUrl: string;
  /** A channel whose deliveries went out, and one of its events. Both are the large tenant's. */
  busy: { channel: number; job: number; event: string };
  /** When half of the deliveries had been accepted. */
  midway: string;
  /** A channel with a new id, on a host that has been met. One that is down fails every attempt. */
  newChannel(isDown?: boolean): Webhook;
}

export function reportOf(id: number, channel: object, isDown: boolean): object {
  const name = `${NAMES[id % NAMES.length] ?? ''} ${id}`;
  const { job, run } = sampleEvent({ type: isDown ? 'job.failed' : 'job.run.succeeded', job: { id, name } });
  return { job, run, notify: [{ channel }] };
}

/**
 * It has `size` jobs, channels and deliveries. A quarter of the jobs are one tenant's, a quarter have no tenant, and the
 * other tenants have 20 each. A tenth are down, and of one in 1,000 nobody could be told. The other deliveries are for
 * 60 channels: a third went out, a third were cancelled, and a third wait for a receiver that is down.
 */
export async function buildFleet(lab: Lab, size: number): Promise<Fleet> {
  const prefix = `{fleet-${size}}`;
  const [working, failing, cancelled] = [
    ofTenant(LARGE_TENANT, createChannels(lab, 20)),
    ofTenant(LARGE_TENANT, createChannels(lab, 20, FICKLE_PATH)),
    createChannels(lab, 20),
  ];
  const busy = [...working, ...failing, ...cancelled];
  const service = await openService(lab, busy, prefix);
  const { notifier } = service;

  function newChannel(isDown = false): Webhook {
    const [channel] = createChannels(lab, 1, isDown ? FICKLE_PATH : undefined);
    if (channel === undefined) throw new Error('No channel was made.');
    return isDown ? channel : { ...channel, url: channel.url.replace(/customer-\d+/, 'shared') };
  }

  const { notifications } = createBatch(busy, Math.ceil(0.9 * size));
  const [events, times] = [partsOf(notifications, 450), new Array<string>()];
  for (const [index, ids] of partsOf(Array.from({ length: size }, (_, id) => id)).entries()) {
    const reports = ids.map((id) => ({
      tenant: id % 4 > 1 ? `customer-${Math.floor(id / 40)}` : [LARGE_TENANT, null][id % 4],
      ...reportOf(id, { ...newChannel(id % 1000 === 0), name: `On call ${id}` }, id % 20 < 2),
    }));
    const [receipts] = await Promise.all([notifier.enqueue(reports), service.enqueue(events[index] ?? [])]);
    if (receipts.some(({ status }) => status === 'rejected')) throw new Error('A report was refused.');
    times.push(new Date().toISOString());
  }
  for (const { id } of cancelled) await notifier.deliveries.cancelMany({ channel: id });

  await lab.receiver.setDown(true);
  await service.startWorker({ NOTIFY_BACKOFF_BASE_MS: AN_HOUR });
  await lab.processes.until('the fleet to come to rest', async () => {
    if ((await service.deliveries.getActiveCount()) > 0) return false;
    return (await notifier.queues.list()).every(({ backlog }) => backlog === 0);
  });

  const environment = {
    ...lab.environment,
    NOTIFY_PREFIX: prefix,
    NOTIFY_ADMIN_TOKEN: randomBytes(24).toString('hex'),
    NOTIFY_ADMIN_PORT: '0',
  };
  const admin = await startAdmin(loadSettings(environment), createLogger('error'));
  lab.onEnd(() => admin.stop());
  const [oldest] = notifications;
  if (oldest === undefined) throw new Error('The fleet is empty.');
  return {
    ...service,
    environment,
    adminUrl: admin.url,
    busy: { channel: oldest.channel.id, job: oldest.event.job.id, event: oldest.event.id },
    midway: times[Math.floor(times.length / 2)] ?? '',
    newChannel,
  };
}
