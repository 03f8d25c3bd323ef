import { isDots } from '../contract/ids.js';
import { refusalOfNewId } from '../store/channels/change.js';
import type { Keyring } from '../store/channels/keyring.js';
import { putChannels, type DatedDefinition } from '../store/channels/writes.js';
import type { BatchResult } from '../redis/batch.js';
import { RecurringError } from '../base/errors.js';
import { nameIn } from '../base/names.js';
import type { Store } from '../redis/connection.js';
import type { Settings } from '../base/settings.js';
import type { HeadroomCheck } from './headroom.js';
import { DELIVERY_OVERHEAD_BYTES, queuePlans, receiptsOf } from './queue-plans.js';
import type { ReadMessage } from './read-call.js';
import type { Receipt } from './receipt.js';

// Redis serves nobody else while a script runs, so a large call goes in parts.
const BYTES_PER_PART = 150_000;

/** Gives each message's receipts. */
export type Accept = (messages: readonly ReadMessage[]) => Promise<Receipt[][]>;

export function definitionsIn(messages: readonly ReadMessage[]): DatedDefinition[] {
  return messages.flatMap(({ plan, enqueuedAt }) =>
    plan.channels
      .filter((channel) => 'sender' in channel)
      .filter((definition) => !('refusal' in definition))
      .map((definition) => ({ ...definition, tenant: plan.tenant, enqueuedAt })),
  );
}

function footprintOf({ plan, eventBytes }: ReadMessage): number {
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

function markSuccessesBeforeFailures(messages: readonly ReadMessage[]): void {
  const failing = new Set<string>();
  for (const { plan } of messages.toReversed()) {
    if (plan.run?.isSuccess === false) failing.add(nameIn(plan.tenant, plan.jobId));
    else if (plan.run && failing.size > 0 && failing.has(nameIn(plan.tenant, plan.jobId)))
      plan.run.isBeforeFailure = true;
  }
}

/** Only Redis knows whether such an id is new. Any other can be delivered to, and so is no reason to stop an alert. */
async function refuseNewIds(store: Store, messages: readonly ReadMessage[]): Promise<void> {
  for (const { plan } of messages) {
    for (const channel of plan.channels) {
      if (!('sender' in channel) || !isDots(channel.id)) continue;
      const refusal = await refusalOfNewId(store, plan.tenant, channel.id);
      if (refusal) Object.assign(channel, { refusal });
    }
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
export function createAccept(
  { store, keyring, settings }: { store: Store; keyring: Keyring; settings: Settings },
  checkHeadroom: HeadroomCheck,
): Accept {
  return async (messages) => {
    markSuccessesBeforeFailures(messages);
    await refuseNewIds(store, messages);
    const results: BatchResult[] = [];
    let fault: RecurringError | undefined;
    for (const { part, bytes } of partsOf(messages)) {
      const roomBytes = await checkHeadroom(bytes);
      if (results.length === 0)
        fault = await putChannels(store, keyring, definitionsIn(messages)).then(() => undefined, keepFault);
      results.push(
        ...(await queuePlans(store, part, { mostPerChannel: settings.channelBacklog, roomBytes })),
      );
    }
    if (fault) throw fault;
    return messages.map(({ plan }, position) => receiptsOf(plan, results[position]));
  };
}
