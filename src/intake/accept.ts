import type { BatchResult } from '../redis/batch.js';
import { sendInTurn } from '../redis/overlap.js';
import { RecurringError } from '../base/errors.js';
import { nameIn } from '../base/names.js';
import { createChannelWriter, type ChannelParts } from './definitions.js';
import type { HeadroomCheck } from './headroom.js';
import { DELIVERY_OVERHEAD_BYTES } from './limits.js';
import { copiesOf } from './plan.js';
import { encodePlans, queuePlans, receiptsOf, type EncodedPlans } from './queue-plans.js';
import type { ReadMessage } from './read-call.js';
import type { Receipt } from './receipt.js';

// Redis serves nobody else while a script runs, so a large call goes in parts.
const BYTES_PER_PART = 150_000;
// Its notices, and the note in its job's record.
const BYTES_PER_REFUSAL = 1500;

/**
 * Gives each message's receipts. `refusedCount` is how many came with them that could not be read. `readRest` adds to
 * `messages`, and is called while Redis works on those that were there.
 */
export type Accept = (
  messages: readonly ReadMessage[],
  refusedCount?: number,
  readRest?: () => void,
) => Promise<Receipt[][]>;

function* groupsOf(messages: readonly ReadMessage[], readRest?: () => void): Generator<ReadMessage[]> {
  const first = [...messages];
  if (first.length > 0) yield first;
  readRest?.();
  if (messages.length > first.length) yield messages.slice(first.length);
}

function footprintOf({ plan, eventBytes }: ReadMessage): number {
  return (copiesOf(plan) || 1) * (eventBytes + DELIVERY_OVERHEAD_BYTES);
}

function* partsOf(messages: readonly ReadMessage[]): Generator<{ plans: EncodedPlans; bytes: number }> {
  let part: ReadMessage[] = [];
  let bytes = 0;
  for (const message of messages) {
    part.push(message);
    bytes += footprintOf(message);
    if (bytes < BYTES_PER_PART && message !== messages.at(-1)) continue;
    yield { plans: encodePlans(part), bytes };
    [part, bytes] = [[], 0];
  }
}

function markClosesBeforeFailures(messages: readonly ReadMessage[]): void {
  const nextFailures = new Map<string, string>();
  for (const { plan } of messages.toReversed()) {
    const { tenant, jobId = 0, rules, event, action } = plan;
    if (action?.name === 'close') action.nextFailure = nextFailures.get(nameIn(tenant, jobId));
    else if (rules && event?.run.success === false)
      nextFailures.set(nameIn(tenant, jobId), `${event.run.id} ${event.run.fired_at}`);
  }
}

function keepFault(error: unknown): RecurringError {
  if (error instanceof RecurringError) return error;
  throw error;
}

/**
 * The one way in, for the library, the inbox and HTTP. A message that meets a damaged record stops no other:
 * its `RecurringError` is thrown at the end.
 */
export function createAccept(parts: ChannelParts, checkHeadroom: HeadroomCheck): Accept {
  const { store, settings } = parts;
  const writeChannels = createChannelWriter(parts, checkHeadroom);
  return async (messages, refusedCount = 0, readRest) => {
    // Refusing them goes ahead even with no room, as that frees what they took.
    if (refusedCount > 0) await checkHeadroom(refusedCount * BYTES_PER_REFUSAL).catch(() => undefined);
    const results: BatchResult[] = [];
    let fault: RecurringError | undefined;
    await sendInTurn(groupsOf(messages, readRest), async (group) => {
      markClosesBeforeFailures(group);
      // With no room, no channel is written either.
      await checkHeadroom(0);
      fault = await writeChannels(group).then(() => fault, keepFault);
      await sendInTurn(partsOf(group), async ({ plans, bytes }) => {
        await checkHeadroom(bytes);
        results.push(...(await queuePlans(store, plans, settings.channelBacklog)));
      });
    });
    if (fault) throw fault;
    return messages.map(({ plan }, position) => receiptsOf(plan, results[position]));
  };
}
