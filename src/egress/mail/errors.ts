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

const CLOSING = 421;
const LOGIN_WANTED: readonly unknown[] = [530, 535, 538];
// Postfix and Exim keep what they have against us until the recipient is named.
const AGAINST_US =
  /\brelay(ing)? (access )?(is )?(denied|not (permitted|allowed))|\b(unable|not permitted) to relay|\b(sender address|client host|helo command) rejected|\bsender verify failed|\bauthentication (is )?required|^\d+[ -][45]\.1\.[78] /i;
// SES, SendGrid and Exchange judge the sender only once they have the message.
const SENDER_UNKNOWN = /\baddress is not verified|\bverified sender identity|\bSendAsDenied/i;
// A customer's text: the recipient in brackets, and the answer of its own server, where the relay asks that first.
const QUOTED = /<[^>]*>|\b(said|response): .*/gi;

/** Trouble with the relay as a whole, told by codes alone. */
export function relayFailure(error: unknown): Failure {
  const { code, originalCode, command, responseCode } = errorSchema.parse(error);
  const isRefusal =
    code === 'EAUTH' ||
    (command !== undefined && /^(EENVELOPE|EMESSAGE)$/.test(code ?? '') && responseCode !== CLOSING);
  const shortage = shortageBehind(originalCode, '') ?? (isRefusal ? 'mail_login' : 'mail_relay');
  return shortOf(shortage, [code ?? 'UNKNOWN', originalCode, responseCode].filter(Boolean).join(' '));
}

/** Whether the relay refused us before it knew the recipient. */
export function isShutOut(error: unknown): boolean {
  const { code, command } = errorSchema.parse(error);
  return code === 'EAUTH' || command === 'MAIL FROM';
}

/** The relay's answer, if the error is one about this mail or its recipient. */
export function replyIn(error: unknown): Reply | undefined {
  const { command, response: body = '', responseCode: status } = errorSchema.parse(error);
  const isAboutRecipient = command === 'RCPT TO';
  if (status === undefined || status < 400 || !(isAboutRecipient || command === 'DATA')) return undefined;
  const words = body.replace(QUOTED, '');
  const isOurs =
    status === CLOSING ||
    LOGIN_WANTED.includes(status) ||
    AGAINST_US.test(words) ||
    (!isAboutRecipient && SENDER_UNKNOWN.test(words));
  return isOurs ? undefined : { status, body, isCut: false, isAboutRecipient };
}
