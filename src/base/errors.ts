import { z } from 'zod';

export const reasonSchema = z.object({
  code: z.enum([
    'invalid_message',
    'invalid_channel',
    'unknown_channel',
    'channel_disabled',
    'channel_gone',
    'blocked_destination',
    'http_status',
    'dns_error',
    'connection_error',
    'tls_error',
    'timeout',
    'expired',
    'internal_error',
    'backlog_full',
    'tenant_suspended',
    'smtp_error',
    'cancelled',
    'superseded',
  ]),
  message: z.string(),
});

/** Why something was refused or not delivered: a code for programs and a sentence for people. */
export type Reason = z.infer<typeof reasonSchema>;
export type ReasonCode = Reason['code'];

export type ErrorCode =
  | ReasonCode
  | 'invalid_settings'
  | 'invalid_request'
  | 'invalid_signature'
  | 'not_found'
  | 'still_pending'
  | 'not_pending'
  | 'in_flight'
  | 'state_changed'
  | 'would_mislead'
  | 'rate_limited'
  | 'wrong_key'
  | 'unavailable';

/** Every error thrown on purpose. Its message holds no credential, so it is safe to show and to log. */
export class NotifyError extends Error {
  override readonly name = 'NotifyError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** Input past a size limit, which HTTP answers with its own status. */
export class TooLargeError extends NotifyError {
  constructor(message: string) {
    super('invalid_message', message);
  }
}

/** A request that may be made again after a wait. */
export class RateLimitError extends NotifyError {
  readonly waitSeconds: number;

  constructor(cause: string, waitMs: number) {
    const waitSeconds = Math.ceil(waitMs / 1000);
    super('rate_limited', `${cause} Try again in ${waitSeconds} s.`);
    this.waitSeconds = waitSeconds;
  }
}

/** A bug or a damaged record, which waiting will not mend. Its message holds no credential. */
export class RecurringError extends Error {
  override readonly name = 'RecurringError';
}

const errorShape = z.object({ message: z.string() });
const codedShape = z.object({ code: z.string() });

export function messageOf(error: unknown): string {
  return errorShape.safeParse(error).data?.message ?? String(error);
}

export function codeOf(error: unknown): string | undefined {
  return codedShape.safeParse(error).data?.code;
}
