import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Keyring } from '../channels/keyring.js';
import { putChannels, type DatedDefinition } from '../channels/writes.js';
import { addDeliveries, type NewDelivery, type Queues } from '../deliveries/queue.js';
import type { Store } from '../runtime/redis.js';
import { reservePlans } from './commit.js';
import type { HeadroomCheck } from './headroom.js';
import type { Call, ReadMessage } from './read-call.js';
import type { Receipt } from './receipt.js';

// Redis serves nobody else while a script runs, so a large call goes in parts.
const BYTES_PER_PART = 150_000;
// Roughly what a delivery costs Redis beyond its event.
const DELIVERY_OVERHEAD_BYTES = 1200;

export type Accept = (call: Call) => Promise<Receipt[]>;

export function definitionsIn({ messages }: Call): DatedDefinition[] {
  return messages.flatMap(({ plan, enqueuedAt }) =>
    plan.channels
      .filter((channel) => 'destination' in channel)
      .map((definition) => ({ ...definition, enqueuedAt })),
  );
}

function footprintOf({ plan, bytes }: ReadMessage): number {
  // A message's size includes its list of channels, which its deliveries do not carry.
  const eventBytes =
    bytes > 4096 ? JSON.stringify(plan.candidates[0]?.event ?? null).length : Math.min(bytes, 1024);
  return (plan.candidates.length || 1) * (eventBytes + DELIVERY_OVERHEAD_BYTES);
}

function* partsOf(messages: readonly ReadMessage[]): Generator<{ part: ReadMessage[]; bytes: number }> {
  let part: ReadMessage[] = [];
  let bytes = 0;
  for (const message of messages) {
    part.push(message);
    bytes += footprintOf(message);
    if (bytes < BYTES_PER_PART && message !== messages.at(-1)) continue;
    yield { part, bytes };
    [part, bytes] = [[], 0];
  }
}

/** The one way in, for the library, the inbox and HTTP. */
export function createAccept(
  store: Store,
  queues: Queues,
  keyring: Keyring,
  checkHeadroom: HeadroomCheck,
): Accept {
  return async (call) => {
    const byMessage: Receipt[][] = [];
    for (const rejection of call.rejections) byMessage[rejection.index] = [rejection];
    let jobs: NewDelivery[] = [];
    for (const { part, bytes } of partsOf(call.messages)) {
      await checkHeadroom(bytes).catch(async (error: unknown) => {
        await addDeliveries(queues.deliveries, jobs);
        throw error;
      });
      if (part[0] === call.messages[0]) await putChannels(store, keyring, definitionsIn(call));
      const plans = part.map(({ plan }) => plan);
      // While Redis reserves this part, we prepare the jobs of the one before.
      const adding =
        jobs.length > 0 && nextTurn(jobs).then((earlier) => addDeliveries(queues.deliveries, earlier));
      const [reserved] = await Promise.all([reservePlans(store, plans), adding]);
      jobs = reserved.jobs;
      part.forEach(({ index }, position) => (byMessage[index] = reserved.receipts[position] ?? []));
    }
    await addDeliveries(queues.deliveries, jobs);
    return byMessage.flat();
  };
}
