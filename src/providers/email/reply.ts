import type { Reply } from '../../egress/mail/mail.js';
import { quoteAnswer } from '../chat/answer.js';
import type { Outcome } from '../provider.js';

// RFC 3463 and 7505: no such mailbox or domain, a mailbox that has moved or is disabled, a domain that takes no mail.
const NO_MAILBOX = /^5\d\d[ -]5\.(1\.([1236]|10)|2\.1)\b/;

export function interpretReply({ status, body, isAboutRecipient }: Reply): Outcome {
  if (status < 400) return { kind: 'delivered' };
  const refused = isAboutRecipient ? 'the address' : 'the message';
  const message = `The mail relay did not take ${refused} (${quoteAnswer(body)}).`;
  if (status < 500) return { kind: 'retry', message };
  if (isAboutRecipient && NO_MAILBOX.test(body))
    return { kind: 'gone', message: `${message} Give the channel an address that works.` };
  return { kind: 'failed', message, isAboutMessage: !isAboutRecipient };
}
