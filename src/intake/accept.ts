import type { Definition } from '../channels/definition.js';
import type { Keyring } from '../channels/keyring.js';
import { putChannels } from '../channels/writes.js';
import type { Queues } from '../deliveries/queue.js';
import type { Store } from '../runtime/redis.js';
import { commitPlans } from './commit.js';
import { createHeadroomCheck } from './headroom.js';
import type { Call, ReadMessage } from './read-call.js';
import type { Receipt } from './receipt.js';

// Redis serves nobody else while a script runs, so a large call goes in parts.
const BYTES_PER_PART = 400_000;
// Roughly what a delivery costs Redis beyond its event.
const DELIVERY_OVERHEAD_BYTES = 1200;

/** `enqueuedAt` dates the definitions of a call that has waited in the inbox. */
export type Accept = (call: Call, enqueuedAt?: number) => Promise<Receipt[]>;

export function definitionsIn({ messages }: Call): Definition[] {
  return messages.flatMap(({ plan }) => plan.channels.filter((channel) => 'destination' in channel));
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

/** The one way in, for the library, the inbox and HTTP. It stops at `memoryShare` of Redis's maxmemory. */
export function createAccept(store: Store, queues: Queues, keyring: Keyring, memoryShare: number): Accept {
  const checkHeadroom = createHeadroomCheck(store, memoryShare);

  return async (call, enqueuedAt) => {
    const byMessage: Receipt[][] = [];
    for (const rejection of call.rejections) byMessage[rejection.index] = [rejection];
    for (const { part, bytes } of partsOf(call.messages)) {
      await checkHeadroom(bytes);
      if (part[0] === call.messages[0]) await putChannels(store, keyring, definitionsIn(call), enqueuedAt);
      const plans = part.map(({ plan }) => plan);
      const receipts = await commitPlans(store, queues.deliveries, plans);
      part.forEach(({ index }, position) => (byMessage[index] = receipts[position] ?? []));
    }
    return byMessage.flat();
  };
}
