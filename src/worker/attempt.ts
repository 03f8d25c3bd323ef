import type { OpenChannel } from '../store/channels/opener.js';
import type { Attempt } from '../store/deliveries/job.js';
import type { Failure } from '../egress/failure.js';
import type { Message, Transport, Way } from '../egress/transport.js';
import type { Outcome } from '../providers/provider.js';
import type { Reason, ReasonCode } from '../base/errors.js';
import { ShortageError } from './shortage.js';

const RESPONSE_BYTES_KEPT = 1024;
const REFUSALS: Readonly<Record<Way, ReasonCode>> = { https: 'http_status', mail: 'smtp_error' };

export interface AttemptResult {
  outcome: Outcome;
  /** The answer counts toward the provider's limit on invalid requests. */
  isInvalid?: boolean;
  record: Omit<Attempt, 'next_attempt_at'>;
}

/** The start of a text, without the character that the cut goes through. */
function firstBytes(text: string): string {
  if (Buffer.byteLength(text) <= RESPONSE_BYTES_KEPT) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(RESPONSE_BYTES_KEPT));
  return text.slice(0, read);
}

export function throwIfOurs(failure: Failure | undefined): void {
  if (failure?.shortage === undefined) return;
  throw new ShortageError(failure.shortage, failure.reason.message, { extent: failure.extent });
}

/** Renders, sends and interprets. Nothing in the result holds a credential. It throws for a shortage. */
export async function attempt(
  transport: Transport<Way>,
  channel: OpenChannel,
  render: (now: number) => Message,
  triedBefore?: readonly string[],
): Promise<AttemptResult> {
  const [startedAt, started] = [Date.now(), performance.now()];
  const sent = await transport.send(render(startedAt), triedBefore);
  const at = new Date(startedAt).toISOString();
  const duration_ms = Math.round(performance.now() - started);

  if ('reason' in sent) {
    throwIfOurs(sent);
    const { address, reason } = sent;
    return {
      outcome: { kind: reason.code === 'blocked_destination' ? 'failed' : 'retry', message: reason.message },
      record: { at, address, status: null, error: reason, duration_ms, response: null },
    };
  }

  const { address, response } = sent;
  const outcome = channel.sender.interpret(response, Date.now());
  let error: Reason | null = null;
  if (outcome.kind !== 'delivered') {
    const message = channel.mask(outcome.message).toWellFormed();
    error = { code: outcome.kind === 'gone' ? 'channel_gone' : REFUSALS[channel.sender.way], message };
  }
  const body = firstBytes(channel.mask(response.body, response.isCut));
  const isInvalid = channel.sender.isInvalid(response);
  return {
    outcome,
    isInvalid,
    record: { at, address, status: response.status, error, duration_ms, response: body },
  };
}
