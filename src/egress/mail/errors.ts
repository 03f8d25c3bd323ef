import { z } from 'zod';
import { shortOf, type Failure } from '../failure.js';
import { shortageBehind } from '../shortage.js';
import type { Reply } from './mail.js';

const errorSchema = z
  .object({
    code: z.string().optional(),
    originalCode: z.string().optional(),
    command: z.string().optional(),
    response: z.string().optional(),
    responseCode: z.number().optional(),
  })
  .catch({});

/** How far a mail got: `offered` once we are logged in, and `sent` once the relay has all of it. */
export type Step = 'connecting' | 'offered' | 'sent';

/** The relay's answer, if the error is one to this mail or its recipient. */
export function replyIn(error: unknown): Reply | undefined {
  const { command, response: body = '', responseCode: status = 0 } = errorSchema.parse(error);
  const isAboutRecipient = command === 'RCPT TO';
  const isReply = status >= 400 && (isAboutRecipient || command === 'DATA');
  return isReply ? { status, body, isCut: false, isAboutRecipient } : undefined;
}

/** Any other error, told by codes alone. Until the relay knows the recipient, no customer can be the cause. */
export function failureIn(error: unknown, step: Step, isLate: boolean): Failure {
  const { code = 'UNKNOWN', originalCode, command, responseCode } = errorSchema.parse(error);
  const cause = isLate ? 'ETIMEDOUT' : [code, originalCode, responseCode].filter(Boolean).join(' ');
  const reason = (problem: string): Failure['reason'] => ({
    code: isLate ? 'timeout' : 'connection_error',
    message: `The mail relay ${problem} (${cause}).`,
  });
  // It may well be delivered, so it must not be sent without end.
  if (step === 'sent') return { address: null, reason: reason('did not confirm the mail') };
  if (step === 'offered' && responseCode === undefined)
    return { address: null, reason: reason('gave no answer for this address') };
  // Another worker may well reach the relay.
  if (code !== 'EAUTH' && command !== 'MAIL FROM')
    return shortOf(shortageBehind(originalCode, '') ?? 'mail_relay', cause);
  const isRefusal = code === 'EAUTH' || Number(responseCode) >= 500;
  return { ...shortOf(isRefusal ? 'mail_login' : 'mail_account', cause), extent: 'everyone' };
}
