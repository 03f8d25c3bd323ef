import type { DestinationPolicy } from '../egress/policy.js';
import { NotifyError, TooLargeError } from '../base/errors.js';
import { tenantField, type Scope } from '../base/names.js';
import {
  MOST_BYTES_FANNED_OUT,
  MOST_BYTES_FANNED_OUT_PER_CALL,
  MOST_BYTES_PER_CALL,
  MOST_MESSAGES_PER_CALL,
} from './limits.js';
import { toPlainJson } from './plain-json.js';
import { planMessage, type Plan } from './plan.js';
import type { Receipt } from './receipt.js';
import { tenantIn } from './schemas.js';

const SMALL_MESSAGE_BYTES = 4096;

export interface ReadMessage {
  index: number;
  plan: Plan;
  /** About the size of one of its events. */
  eventBytes: number;
  /** Set if it has waited in the inbox, where a later write or erasure overtakes it. */
  enqueuedAt?: number;
}

/** One call's messages: those to be accepted, and a receipt for each malformed one of an array. */
export interface Call {
  bytes: number;
  messages: ReadMessage[];
  rejections: (Receipt & { index: number })[];
}

/** Each delivery holds its own copy of the event. The result sizes a call's events in turn, and refuses too many copies. */
function createEventMeasure(): (plan: Plan, messageBytes: number) => number {
  let copiedInCall = 0;
  return ({ candidates }, messageBytes) => {
    // A message's size includes its list of channels, which its deliveries do not carry.
    if (messageBytes <= SMALL_MESSAGE_BYTES) return Math.min(messageBytes, 1024);
    const bytes = Buffer.byteLength(JSON.stringify(candidates[0]?.event ?? null));
    const copied = bytes > SMALL_MESSAGE_BYTES ? bytes * candidates.length : 0;
    const advice =
      copied > MOST_BYTES_FANNED_OUT
        ? 'more than 5 MiB in all. Send a smaller event, or name fewer channels'
        : copiedInCall + copied > MOST_BYTES_FANNED_OUT_PER_CALL &&
          'more than 25 MiB with those before it. Send it in another call';
    if (advice) {
      const cause = `Its event of ${Math.ceil(bytes / 1000)} kB would be copied to ${candidates.length} deliveries`;
      throw new NotifyError('invalid_message', `${cause}, which is ${advice}.`);
    }
    copiedInCall += copied;
    return bytes;
  };
}

/** Checks one message or an array, without Redis. Throws for a call past its limits or a lone malformed message. */
export function readCall(input: unknown, policy: DestinationPolicy, enqueuedAt: number, scope?: Scope): Call {
  const isArray = Array.isArray(input);
  const values: unknown[] = isArray ? input : [input];
  if (values.length > MOST_MESSAGES_PER_CALL) {
    throw new TooLargeError(
      `The call has ${values.length} messages. Send at most ${MOST_MESSAGES_PER_CALL} at a time.`,
    );
  }
  const call: Call = { bytes: 0, messages: [], rejections: [] };
  const measureEvent = createEventMeasure();
  for (const [index, value] of values.entries()) {
    try {
      const message = toPlainJson(value);
      const bytes = Buffer.byteLength(JSON.stringify(message ?? null));
      call.bytes += bytes;
      if (call.bytes > MOST_BYTES_PER_CALL) {
        throw new TooLargeError('The call is larger than 1 MiB. Send fewer or smaller messages at a time.');
      }
      const plan = planMessage(message, { policy, enqueuedAt, scope });
      call.messages.push({ index, plan, eventBytes: measureEvent(plan, bytes) });
    } catch (cause) {
      // Reading is pure, so whatever went wrong would go wrong again: it is the message's fault.
      const error =
        cause instanceof NotifyError
          ? cause
          : new NotifyError('invalid_message', 'The message cannot be read.');
      if (!isArray || error instanceof TooLargeError) throw error;
      const reason = { code: 'invalid_message', message: error.message } as const;
      call.rejections.push({
        ...tenantField(scope ?? tenantIn(value)),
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

/** A call's receipts in the order of its messages, given those of each that was accepted. */
export function receiptsOfCall({ messages, rejections }: Call, accepted: readonly Receipt[][]): Receipt[] {
  const byIndex: Receipt[][] = [];
  for (const rejection of rejections) byIndex[rejection.index] = [rejection];
  messages.forEach(({ index }, position) => (byIndex[index] = accepted[position] ?? []));
  return byIndex.flat();
}

/** As `readCall`, for the inbox. A client that stamps its jobs wrongly must not get them stuck. */
export function readInboxCall(data: unknown, policy: DestinationPolicy, timestamp: number): Call {
  const enqueuedAt = timestamp > 0 ? Math.min(timestamp, Date.now()) : Date.now();
  const call = readCall(data, policy, enqueuedAt);
  for (const message of call.messages) message.enqueuedAt = enqueuedAt;
  return call;
}
