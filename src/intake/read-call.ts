import type { DestinationPolicy } from '../egress/policy.js';
import { NotifyError, TooLargeError } from '../runtime/errors.js';
import { MOST_BYTES_PER_CALL, MOST_MESSAGES_PER_CALL } from './limits.js';
import { toPlainJson } from './plain-json.js';
import { planMessage, type Plan } from './plan.js';
import type { Receipt } from './receipt.js';

export interface ReadMessage {
  index: number;
  plan: Plan;
  bytes: number;
  /** Dates its definitions, if it has waited in the inbox. */
  enqueuedAt?: number;
}

/** One call's messages: those to be accepted, and a receipt for each malformed one of an array. */
export interface Call {
  messages: ReadMessage[];
  rejections: (Receipt & { index: number })[];
}

/** Checks one message or an array, without Redis. Throws for a call past its limits or a lone malformed message. */
export function readCall(input: unknown, policy: DestinationPolicy, enqueuedAt: number): Call {
  const isArray = Array.isArray(input);
  const values: unknown[] = isArray ? input : [input];
  if (values.length > MOST_MESSAGES_PER_CALL) {
    throw new TooLargeError(
      `The call has ${values.length} messages. Send at most ${MOST_MESSAGES_PER_CALL} at a time.`,
    );
  }
  const call: Call = { messages: [], rejections: [] };
  let totalBytes = 0;
  for (const [index, value] of values.entries()) {
    try {
      const message = toPlainJson(value);
      const bytes = Buffer.byteLength(JSON.stringify(message ?? null));
      totalBytes += bytes;
      if (totalBytes > MOST_BYTES_PER_CALL) {
        throw new TooLargeError('The call is larger than 1 MiB. Send fewer or smaller messages at a time.');
      }
      call.messages.push({ index, bytes, plan: planMessage(message, policy, enqueuedAt) });
    } catch (cause) {
      // Reading is pure, so whatever went wrong would go wrong again: it is the message's fault.
      const error =
        cause instanceof NotifyError
          ? cause
          : new NotifyError('invalid_message', 'The message cannot be read.');
      if (!isArray || error instanceof TooLargeError) throw error;
      const reason = { code: 'invalid_message', message: error.message } as const;
      call.rejections.push({
        event_id: null,
        channel_id: null,
        delivery_id: null,
        status: 'rejected',
        reason,
        index,
      });
    }
  }
  return call;
}

/** The same for an inbox job. A client that stamps its jobs wrongly must not get them stuck. */
export function readInboxCall(data: unknown, policy: DestinationPolicy, timestamp: number): Call {
  const enqueuedAt = timestamp > 0 ? Math.min(timestamp, Date.now()) : Date.now();
  const call = readCall(data, policy, enqueuedAt);
  for (const message of call.messages) message.enqueuedAt = enqueuedAt;
  return call;
}
