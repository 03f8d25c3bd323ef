import type { DestinationPolicy } from '../egress/policy.js';
import { NotifyError, TooLargeError } from '../base/errors.js';
import { tenantField, type Scope } from '../base/names.js';
import { isIncidentType } from '../contract/event.js';
import {
  DELIVERY_OVERHEAD_BYTES,
  FEW_CHANNELS,
  MOST_BYTES_FANNED_OUT,
  MOST_BYTES_FANNED_OUT_PER_CALL,
  MOST_BYTES_PER_EVENT,
  MOST_DEFINITIONS_PER_CALL,
  MOST_MESSAGES_PER_CALL,
} from './limits.js';
import { isRecord } from './lenient.js';
import { toPlainJson } from './plain-json.js';
import { bodyOf, copiesOf, planMessage, type Plan } from './plan.js';
import type { Receipt } from './receipt.js';
import { tenantIn } from './schemas.js';
import { trimEvent } from './trim-event.js';

const SMALL_EVENT_BYTES = 4096;
// More than an event has beside the job and run of its report.
const ENVELOPE_BYTES = 200;
// Redis takes about as long over these as the reading of all the others does.
const FIRST_MESSAGES = 80;

export interface ReadMessage {
  index: number;
  plan: Plan;
  /** What `bodyOf` gives for its plan. */
  body: string;
  /** About the size of one of its events. */
  eventBytes: number;
  /** Set if it has waited in the inbox, where a later write or erasure overtakes it. */
  enqueuedAt?: number;
}

/** One call's messages: those to be accepted, and a receipt for each malformed one of an array. */
export interface Call {
  isArray: boolean;
  messages: ReadMessage[];
  rejections: (Receipt & { index: number })[];
  /** Adds the messages that `beginCall` left unread, if it left any. */
  readRest?: (() => void) | undefined;
}

/** Each delivery holds its own copy of the event. The result makes a call's events fit in turn. */
function createEventFitter(): (plan: Plan) => Pick<ReadMessage, 'body' | 'eventBytes'> {
  let leftInCall = MOST_BYTES_FANNED_OUT_PER_CALL;
  return (plan) => {
    const [{ event, omissions = [] }, copies] = [plan, Math.max(1, copiesOf(plan))];
    const share = Math.min(MOST_BYTES_PER_EVENT, Math.min(MOST_BYTES_FANNED_OUT, leftInCall) / copies);
    const mostBytes = Math.max(SMALL_EVENT_BYTES, share);
    let body = bodyOf(plan);
    let eventBytes = Buffer.byteLength(body);
    if (event && eventBytes + ENVELOPE_BYTES > mostBytes)
      [eventBytes, body] = [trimEvent(event, mostBytes, omissions), bodyOf(plan)];
    if (eventBytes > SMALL_EVENT_BYTES) leftInCall -= eventBytes * copies;
    return { body, eventBytes };
  };
}

/** Small events cannot be trimmed, so the result leaves out channels once a tenant's copies have passed the limit. */
function createCopyLimiter(): (plan: Plan, eventBytes: number) => void {
  const spent = new Map<Scope, number>();
  return (plan, eventBytes) => {
    const { tenant, event, rules } = plan;
    const count = (): number => (event?.run.success ? plan.targets.length : copiesOf(plan));
    const [before, asked] = [spent.get(tenant) ?? 0, count()];
    if (asked === 0) return;
    if (before > MOST_BYTES_FANNED_OUT_PER_CALL) {
      plan.targets = isIncidentType(event?.type) ? plan.targets.slice(0, FEW_CHANNELS) : [];
      if (rules && !event?.run.success) plan.rules = rules.slice(0, FEW_CHANNELS);
      plan.isCutShort = count() < asked;
    }
    spent.set(tenant, before + asked * (eventBytes + DELIVERY_OVERHEAD_BYTES));
  };
}

function costlyChannelsIn({ channels, omissions = [] }: Plan): number {
  const definitions = channels.filter((channel) => 'given' in channel || 'refusal' in channel);
  // A wrong rule is read three times.
  return definitions.length + 3 * Math.min(channels.length, omissions.length);
}

/** A channel's name only describes. */
const withoutNames = (field: string, value: unknown): unknown =>
  field === 'name' && typeof value === 'string' ? '' : value;

/** Mended, an id could be another customer's, and a URL or secret would be wrong. */
function refuseMendedNames(message: unknown): void {
  if (!isRecord(message)) return;
  const key = ['tenant', 'notify', 'channels', 'channel'].find((name) =>
    JSON.stringify([message[name]], withoutNames).includes('\ufffd'),
  );
  if (key !== undefined)
    throw new NotifyError('invalid_message', `${key}: has text that is not UTF-8; it may be Latin-1.`);
}

function copyOf(value: unknown): unknown {
  try {
    return toPlainJson(value);
  } catch {
    return Symbol('cannot be read');
  }
}

/** An action can bear on the messages before it, and so can a definition, which has a type. */
function mayReachBack(message: unknown): boolean {
  if (!isRecord(message)) return false;
  return 'action' in message || JSON.stringify([message.channels, message.notify]).includes('"type"');
}

/**
 * Checks one message or an array, without Redis. Throws for too long an array or a lone malformed message. Where the
 * first messages can go to Redis without the others, those are only copied, and left to `readRest`.
 */
export function beginCall(
  input: unknown,
  policy: DestinationPolicy,
  enqueuedAt: number,
  scope?: Scope,
  isMended = false,
): Call {
  const isArray = Array.isArray(input);
  const values: unknown[] = isArray ? input : [input];
  if (values.length > MOST_MESSAGES_PER_CALL) {
    throw new TooLargeError(
      `The call has too many messages. Send at most ${MOST_MESSAGES_PER_CALL} at a time.`,
    );
  }
  const call: Call = { isArray, messages: [], rejections: [] };
  const [fitEvent, limitCopies] = [createEventFitter(), createCopyLimiter()];
  let definitions = 0;
  // The caller may change its own as soon as it has called.
  const copies = Array.from(values, copyOf);

  function read(index: number): void {
    const [value, message] = [values[index], copies[index]];
    try {
      if (isMended) refuseMendedNames(message);
      const plan = planMessage(message, {
        policy,
        enqueuedAt,
        scope,
        isCrowded: definitions >= MOST_DEFINITIONS_PER_CALL,
      });
      definitions += costlyChannelsIn(plan);
      const { body, eventBytes } = fitEvent(plan);
      limitCopies(plan, eventBytes);
      call.messages.push({ index, plan, body, eventBytes });
    } catch (cause) {
      // Reading is pure, so whatever went wrong would go wrong again: it is the message's fault.
      const error =
        cause instanceof NotifyError
          ? cause
          : new NotifyError('invalid_message', 'The message cannot be read.');
      if (!isArray) throw error;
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

  let next = 0;
  function readUpTo(count: number): void {
    while (next < copies.length && call.messages.length < count) read(next++);
  }

  readUpTo(copies.length > FIRST_MESSAGES && copies.some(mayReachBack) ? Infinity : FIRST_MESSAGES);
  if (next < copies.length)
    call.readRest = () => {
      readUpTo(Infinity);
    };
  return call;
}

/** The same, with every message read. */
export function readCall(...parameters: Parameters<typeof beginCall>): Call {
  const call = beginCall(...parameters);
  call.readRest?.();
  return call;
}

/** A call's receipts in the order of its messages, given those of each that was accepted. */
export function receiptsOfCall(
  { isArray, messages, rejections }: Call,
  accepted: readonly Receipt[][],
): Receipt[] {
  const byIndex: Receipt[][] = [];
  for (const rejection of rejections) byIndex[rejection.index] = [rejection];
  for (const [position, { index }] of messages.entries()) {
    byIndex[index] = (accepted[position] ?? []).map((receipt) =>
      isArray && receipt.status === 'amended' ? { ...receipt, index } : receipt,
    );
  }
  return byIndex.flat();
}

/** As `readCall`, for what has waited in the inbox since `enqueuedAt` on Redis's clock. */
export function readInboxCall(
  data: unknown,
  policy: DestinationPolicy,
  enqueuedAt: number,
  isMended = false,
): Call {
  const call = readCall(data, policy, enqueuedAt, undefined, isMended);
  for (const message of call.messages) message.enqueuedAt = enqueuedAt;
  return call;
}
