import type { Reply } from '../../egress/mail/mail.js';
import type { Suspicion } from '../../egress/shortage.js';
import { quoteAnswer } from '../chat/answer.js';
import type { Outcome } from '../provider.js';

// RFC 3463 and 7505: no such mailbox or domain, a mailbox that has moved or is disabled, a domain that takes no mail.
const NO_MAILBOX = /^5\d\d[ -]5\.(1\.([1236]|10)|2\.1)\b/;
// A customer's text: the recipient in brackets, and the answer of its own server, where the relay asks that first.
const QUOTED = /<[^>]*>|\b(said|response): .*/gis;

// Evidence needs several refusals, and these are known from the first. No address can spell one of them.
// A relay may say these of some recipients only.
const NOT_RELAYED =
  /\brelay(ing)? (access )?(is )?(denied|not )|\b(unable|not permitted) to relay|\baddress is not verified/i;
const OUR_LOGIN =
  /^53[058]|^\d+[ -]([45]\.1\.[78]|5\.7\.60|5\.2\.252) |\b(sender address|client host|helo command) rejected|\bsender (verify|identity|domain)|\bauthentication (is )?required|\bses:Send/i;
const OUR_ACCOUNT =
  /^(421|432|454)|^\d+[ -](4\.3\.5|5\.2\.25\d|5\.4\.5) |\bsending paused|\brelay limit|\bservice failure|:\w*QuotaExceeded/i;
// However many meet these, each is about its own address, mailbox or size.
const ITS_OWN = /^552|^\d+[ -][45]\.(1\.\d+|2\.[1-3]|3\.4) |\b(no such|unknown) user|\buser unknown/i;

function suspicionOf(body: string): Suspicion | undefined {
  const words = body.replace(QUOTED, '');
  if (NOT_RELAYED.test(words)) return { shortage: 'mail_login', odds: 'likely' };
  if (OUR_LOGIN.test(words)) return { shortage: 'mail_login', odds: 'certain' };
  if (OUR_ACCOUNT.test(words)) return { shortage: 'mail_account', odds: 'certain' };
  return ITS_OWN.test(words) ? undefined : { shortage: 'mail_account', odds: 'possible' };
}

export function interpretReply({ status, body, isAboutRecipient }: Reply): Outcome {
  if (status < 400) return { kind: 'delivered' };
  const refused = isAboutRecipient ? 'the address' : 'the message';
  const message = `The mail relay did not take ${refused} (${quoteAnswer(body)}).`;
  if (isAboutRecipient && NO_MAILBOX.test(body))
    return { kind: 'gone', message: `${message} Give the channel an address that works.` };
  const suspicion = suspicionOf(body);
  if (status < 500) return { kind: 'retry', message, suspicion };
  return { kind: 'failed', message, isAboutMessage: !isAboutRecipient, suspicion };
}
