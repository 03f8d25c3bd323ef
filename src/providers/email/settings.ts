import { z } from 'zod';
import { expecting } from '../../contract/fields.js';
import { isPublicName } from '../../egress/policy.js';
import { readMailbox } from '../../base/mailbox.js';
import { optional } from '../optional.js';
import { linkField, readerFields } from '../reader.js';

const FORM = 'one email address, such as ops@example.com';

const address = z
  .string(expecting(FORM))
  .trim()
  .max(1024, { error: 'is longer than 1,024 characters', abort: true })
  .transform((text, context) => {
    const mailbox = readMailbox(text);
    if ('address' in mailbox && isPublicName(mailbox.domain)) return mailbox.address;
    context.addIssue(`${'problem' in mailbox ? mailbox.problem : 'is not at a public domain'}; send ${FORM}`);
    return z.NEVER;
  })
  .describe(FORM);

export const schema = z.strictObject({
  to: address,
  ...readerFields,
  unsubscribe_url: optional(linkField).describe("The scheduler's one-click address, as in RFC 8058."),
});

export type EmailSettings = z.infer<typeof schema>;
