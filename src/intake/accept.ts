import { isDots } from '../contract/ids.js';
import { refusalOfNewId } from '../store/channels/change.js';
import type { Keyring } from '../store/channels/keyring.js';
import { deleteChannel, putChannels, type DatedDefinition } from '../store/channels/writes.js';
import type { BatchResult } from '../redis/batch.js';
import { RecurringError } from '../base/errors.js';
import { nameIn } from '../base/names.js';
import type { Store } from '../redis/connection.js';
import type { Settings } from '../base/settings.js';
import type { HeadroomCheck } from './headroom.js';
import { DELIVERY_OVERHEAD_BYTES } from './limits.js';
import { copiesOf } from './plan.js';
import { queuePlans, receiptsOf } from './queue-plans.js';
import type { ReadMessage } from './read-call.js';
import type { Receipt } from './receipt.js';

// Redis serves nobody else while a script runs, so a large call goes in parts.
const BYTES_PER_PART = 150_000;
// Its notices, and the note in its job's record.
const BYTES_PER_REFUSAL = 1500;

/** Gives each message's receipts. `refusedCount` is how many came with them that could not be read. */
export type Accept = (messages: readonly ReadMessage[], refusedCount?: number) => Promise<Receipt[][]>;

export function definitionsIn(messages: readonly ReadMessage[]): DatedDefinition[] {
  return messages.flatMap(({ plan, enqueuedAt }) =>
    plan.channels
      .filter((channel) => 'sender' in channel)
      .filter((definition) => !('refusal' in definition))
      .map((definition) => ({ ...definition, tenant: plan.tenant, enqueuedAt })),
  );
}

function footprintOf({ plan, eventBytes }: ReadMessage): number {
  return (copiesOf(plan) || 1) * (eventBytes + DELIVERY_OVERHEAD_BYTES);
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

function markClosesBeforeFailures(messages: readonly ReadMessage[]): void {
  const nextFailures = new Map<string, string>();
  for (const { plan } of messages.toReversed()) {
    const { tenant, jobId = 0, rules, event, action } = plan;
    if (action?.name === 'close') action.nextFailure = nextFailures.get(nameIn(tenant, jobId));
    else if (rules && event?.run.success === false)
      nextFailures.set(nameIn(tenant, jobId), `${event.run.id} ${event.run.fired_at}`);
  }
}

/** Each channel ends as the last of the messages leaves it. */
async function writeChannels(
  store: Store,
  keyring: Keyring,
  messages: readonly ReadMessage[],
  checkHeadroom: HeadroomCheck,
): Promise<void> {
  const [definitions, deleted] = [new Array<DatedDefinition>(), new Map<string, number | undefined>()];
  for (const message of messages) {
    const { tenant, action, channels } = message.plan;
    if (action?.name === 'delete_channel')
      deleted.set(nameIn(tenant, channels[0]?.id ?? ''), message.enqueuedAt);
    for (const definition of definitionsIn([message])) {
      definitions.push(definition);
      if (deleted.size > 0) deleted.delete(nameIn(tenant, definition.id));
    }
  }
  await Promise.all([...deleted].map(([id, enqueuedAt]) => deleteChannel(store, { id, enqueuedAt })));
  const kept = definitions.filter(({ tenant, id }) => !deleted.has(nameIn(tenant, id)));
  const obstacles = await putChannels(store, keyring, kept, checkHeadroom);
  for (const { plan } of obstacles.size > 0 ? messages : []) {
    for (const channel of plan.channels) {
      const refusal = obstacles.get(nameIn(plan.tenant, channel.id ?? ''));
      if (typeof refusal === 'object') Object.assign(channel, { refusal });
    }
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
  return async (messages, refusedCount = 0) => {
    // Refusing them goes ahead even with no room, as that frees what they took.
    if (refusedCount > 0) await checkHeadroom(refusedCount * BYTES_PER_REFUSAL).catch(() => undefined);
    markClosesBeforeFailures(messages);
    await refuseNewIds(store, messages);
    const results: BatchResult[] = [];
    let fault: RecurringError | undefined;
    for (const { part, bytes } of partsOf(messages)) {
      await checkHeadroom(bytes);
      if (results.length === 0)
        fault = await writeChannels(store, keyring, messages, checkHeadroom).then(() => undefined, keepFault);
      results.push(...(await queuePlans(store, part, settings.channelBacklog)));
    }
    if (fault) throw fault;
    return messages.map(({ plan }, position) => receiptsOf(plan, results[position]));
  };
}
