import { counted } from '../../base/text.js';
import { MOST_MESSAGES_PER_CALL } from '../../intake/limits.js';
import type { ScopedNotifier } from '../../operations/notifier.js';
import { NotifyError, TooLargeError } from '../../base/errors.js';
import type { LineReceipt } from '../output/receipts.js';
import type { Entry } from './values.js';

// Small enough for its events never to be trimmed for each other's sake.
const BATCH_BYTES = 2 ** 17;

interface Batch {
  messages: { line: number; message: unknown }[];
  bytes: number;
  /** Set for a line that cannot be read, which counts as one message. */
  problem?: string;
}

function batchOf(entry: Entry): Batch {
  const { line } = entry;
  if ('problem' in entry)
    return { messages: [{ line, message: null }], bytes: Infinity, problem: entry.problem };
  const values: unknown[] = Array.isArray(entry.value) ? entry.value : [entry.value];
  return { messages: values.map((message) => ({ line, message })), bytes: entry.bytes };
}

/** A line is never split, so one that is past a limit is alone in its batch, and is refused alone. */
function joinBatches(batches: readonly Batch[]): Batch[] {
  const joined: Batch[] = [];
  for (const batch of batches) {
    const last = joined.at(-1);
    if (
      last !== undefined &&
      last.bytes + batch.bytes <= BATCH_BYTES &&
      last.messages.length + batch.messages.length <= MOST_MESSAGES_PER_CALL
    ) {
      last.messages.push(...batch.messages);
      last.bytes += batch.bytes;
    } else joined.push(batch);
  }
  return joined;
}

function refusal(message: string): LineReceipt {
  const reason = { code: 'invalid_message', message } as const;
  return { event_id: null, channel_id: null, delivery_id: null, status: 'rejected', reason, index: 0 };
}

async function send(
  notifier: ScopedNotifier,
  { messages, problem }: Batch,
  handled: number,
): Promise<LineReceipt[]> {
  if (problem !== undefined) return [refusal(problem)];
  try {
    return await notifier.enqueue(messages.map(({ message }) => message));
  } catch (error) {
    if (error instanceof TooLargeError) return [refusal(error.message)];
    if (!(error instanceof NotifyError) || handled === 0) throw error;
    throw new NotifyError(
      error.code,
      `Stopped at line ${messages[0]?.line ?? 1}, after ${counted(handled, 'message')}; send the input again from that line. The batch that starts there failed: ${error.message}`,
    );
  }
}

/** Enqueues in order, one call at a time. A receipt's `index` counts from the start of the input. */
export async function* sendEntries(
  notifier: ScopedNotifier,
  arriving: AsyncIterable<Entry[]>,
): AsyncGenerator<{ receipts: LineReceipt[]; messages: number }> {
  let handled = 0;
  for await (const entries of arriving) {
    for (const batch of joinBatches(entries.map(batchOf))) {
      const receipts = (await send(notifier, batch, handled)).map((receipt) =>
        receipt.index === undefined
          ? receipt
          : { ...receipt, index: handled + receipt.index, line: batch.messages[receipt.index]?.line ?? 1 },
      );
      handled += batch.messages.length;
      yield { receipts, messages: batch.messages.length };
    }
  }
}
