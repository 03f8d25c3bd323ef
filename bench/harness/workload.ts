import type { EventType, WebhookEvent } from '../../src/contract/event.js';
import { sampleEvent } from '../../test/support/events.js';
import type { Lab } from './lab.js';

export const CHANNELS = 200;
const CRON_JOBS = 2000;
const MESSAGES_PER_CALL = 500;

/** What a cron job reports over ten runs. The jobs are out of step with each other. */
const USUAL_TYPES: readonly EventType[] = [
  'job.failed',
  'job.run.failed',
  'job.recovered',
  ...new Array<EventType>(7).fill('job.run.succeeded'),
];

export interface Webhook {
  id: number;
  tenant?: string | undefined;
  type: 'webhook';
  url: string;
  secret: string;
}

export interface Notification {
  event: WebhookEvent;
  channel: Webhook;
}

/** Events with consecutive numbers, which is how the receiver knows them. */
export interface Batch {
  first: number;
  notifications: Notification[];
}

let lastChannel = 0;
let nextEvent = 1_000_000;

/** Signed channels, each on a host name that has not been used before. */
export function createChannels(lab: Lab, count = CHANNELS, path = '/hooks/'): Webhook[] {
  return Array.from({ length: count }, () => {
    const id = ++lastChannel;
    const url = `https://customer-${id}.receiver.test:${lab.receiver.port}${path}${id}`;
    return { id, type: 'webhook', url, secret: String(id).padStart(32, 's') };
  });
}

export const ofTenant = (tenant: string | undefined, channels: Webhook[]): Webhook[] =>
  channels.map((channel) => ({ ...channel, tenant }));

/** The contract's example for each of the cron jobs in turn, dealt out over the channels. */
export function createBatch(channels: readonly Webhook[], count: number, types = USUAL_TYPES): Batch {
  const first = nextEvent;
  const notifications = Array.from({ length: count }, (_, index) => {
    const number = nextEvent++;
    const [job, run] = [index % CRON_JOBS, Math.floor(index / CRON_JOBS)];
    const type = types[(run + job + Math.floor(job / CHANNELS)) % types.length];
    const channel = channels[index % channels.length];
    if (type === undefined || channel === undefined) throw new Error('A batch needs a channel and a type.');
    const event = sampleEvent({
      id: `evt_${number}`,
      type,
      job: { id: job + 1, history_url: `https://cronengine.com/jobs/history?id=${job + 1}` },
      run: { id: number },
    });
    return { event, channel };
  });
  return { first, notifications };
}

export function partsOf<Item>(items: readonly Item[], size = MESSAGES_PER_CALL): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, part) =>
    items.slice(part * size, (part + 1) * size),
  );
}
