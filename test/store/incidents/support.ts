import type { Notifier } from '../../../src/operations/notifier.js';
import { toSeconds } from '../../../src/base/text.js';
import { createLogger } from '../../../src/base/logger.js';
import { createAccept } from '../../../src/intake/accept.js';
import { createBatchReader } from '../../../src/intake/readers/batch.js';
import { readEntry } from '../../../src/intake/readers/entry.js';
import { createStreamHeadroomCheck } from '../../../src/intake/readers/headroom.js';
import { fetchBatch, takeTurn } from '../../../src/intake/readers/stream.js';
import type { DirectDispatcher } from '../../dispatch/direct.js';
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

/**
 * Sends with no worker running. An entry of the stream is added, fetched and accepted as its reader does that, but is
 * dated by the test's clock. `meanwhile` runs while it is unread.
 */
export function senderBy({ notifier, context, client }: DirectDispatcher, way: 'library' | 'stream') {
  if (way === 'library') return notifier.enqueue;
  const parts = {
    ...context,
    logger: createLogger('silent'),
    countRefusal: () => undefined,
    clockSkewMs: () => 0,
  };
  const readBatch = createBatchReader(parts, createAccept(context, createStreamHeadroomCheck(parts)));
  const lease = { reader: 'test', leaseMs: 1 };
  let count = 0;
  return async (message: unknown, meanwhile?: () => Promise<unknown>) => {
    const id = `${Date.now()}-${count++}`;
    await client.xadd('{cronengine}:messages', id, 'data', JSON.stringify(message));
    await meanwhile?.();
    const fetched = await fetchBatch(context.store, await takeTurn(context.store, lease, []));
    await readBatch(fetched.map(([origin, content]) => readEntry(origin, content, parts)));
    await takeTurn(context.store, lease, [id]);
  };
}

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
