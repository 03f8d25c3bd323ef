import type { Notifier } from '../../../src/operations/notifier.js';
import { toSeconds } from '../../../src/base/text.js';
import { sampleEvent } from '../../support/events.js';
import type { World } from '../../support/world.js';

export const WAYS = ['library', 'inbox', 'stream'] as const;
export type Way = (typeof WAYS)[number];

/** A run is fired a minute after the one whose id is one less. */
export function report(runId: number, success: boolean, notify: object[], jobId = 7) {
  const fired_at = toSeconds(Date.UTC(2026, 6, 25) + runId * 60_000);
  const { job, run } = sampleEvent({ job: { id: jobId }, run: { id: runId, success, fired_at } });
  return { job, run, notify };
}

export const sendBy = (world: World, way: Way, message: unknown) =>
  ({
    library: world.notifier.enqueue,
    inbox: (data: unknown) => world.inbox.add('message', data),
    stream: world.stream,
  })[way](message);

/** Reports runs such as "FFS" with rising ids, and lets each one's deliveries finish. Needs a worker. */
export function scheduler(world: World, way: Way, notify: object[]) {
  let runId = 0;
  return async (results: string) => {
    for (const result of results) {
      await sendBy(world, way, report(++runId, result === 'S', notify));
      await world.drained();
    }
  };
}

/** The events that were delivered to a channel, oldest first, as `<run> <type>`. */
export async function heardBy({ deliveries }: Notifier, channel: string | number) {
  const { items } = await deliveries.list({ channel, state: 'delivered', limit: 500 });
  return items.map(({ event }) => `${event.run.id} ${event.type}`).reverse();
}

export const noticesOf = async ({ notices }: Notifier) => (await notices.list({ limit: 500 })).items;
