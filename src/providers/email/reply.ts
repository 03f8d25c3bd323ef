import type { Reply } from '../../egress/mail/mail.js';
import type { Suspicion } from '../../egress/shortage.js';
import { quoteAnswer } from '../chat/answer.js';
import type { Outcome } from '../provider.js';

// RFC 3463 and 7505: no such mailbox or domain, a mailbox that has moved or is disabled, a domain that takes no mail.
const NO_MAILBOX = /^5\d\d[ -]5\.(1\.([1236]|10)|2\.1)\b/;
// Any other code for the recipient's address, a full mailbox, or what a relay without such codes says.
const BAD_RECIPIENT =
  /^(\d+[ -][45]\.1\.([1-6]|10)|452[ -]4\.2\.2)\b|\b(no such|unknown) user|\buser unknown/i;
const TOO_LARGE = /^552|^\d+[ -]5\.(2\.3|3\.4)\b/;
// RFC 4954, 5321 and 3463: these are about the session or the sender. Postfix gives 454 4.7.1 for one recipient.
const OUR_LOGIN = /^53[0458]|^\d+[ -][45]\.1\.[78]\b/;
const OUR_SESSION = /^(421|432|454(?![ -]4\.7\.1\b))/;

/** Relays refuse an account with the same codes as an address, so a reply is doubted unless it says whose fault it is. */
function suspicionOf({ body, isAboutRecipient }: Reply): Suspicion | undefined {
  if (OUR_LOGIN.test(body)) return { shortage: 'mail_login', extent: 'everyone' };
  if (OUR_SESSION.test(body)) return { shortage: 'mail_account', extent: 'everyone' };
  if (TOO_LARGE.test(body) || (isAboutRecipient && BAD_RECIPIENT.test(body))) return undefined;
  return { shortage: 'mail_account', extent: 'unknown' };
}

export function interpretReply(reply: Reply): Outcome {
  const { status, body, isAboutRecipient } = reply;
  if (status < 400) return { kind: 'delivered' };
  const refused = isAboutRecipient ? 'the address' : 'the message';
  const message = `The mail relay did not take ${refused} (${quoteAnswer(body)}).`;
  if (isAboutRecipient && NO_MAILBOX.test(body))
    return { kind: 'gone', message: `${message} Give the channel an address that works.` };
  const suspicion = suspicionOf(reply);
  if (status < 500) return { kind: 'retry', message, suspicion };
  return { kind: 'failed', message, isAboutMessage: !isAboutRecipient, suspicion };
}
