import { z } from 'zod';
import { withoutInvisible } from '../base/characters.js';
import { expecting, flag } from '../contract/fields.js';
import { clickable } from './chat/link.js';
import { escapeEntities } from './chat/text.js';
import { isTimeZone } from './chat/time.js';
import { optional } from './optional.js';

const ZONE_FORM = 'an IANA time zone, such as Europe/Berlin';
const LINK_FORM = 'an https:// URL with a dot in its host and no user or password';
// A mail header's line takes 998 characters, and a field of Discord's 1,024.
const LONGEST_LINK = 900;

/** A page of the scheduler's, which a message links to. It is never requested, so no destination policy applies. */
export const linkField = z
  .string(expecting(LINK_FORM))
  .overwrite(withoutInvisible)
  .trim()
  .transform((text, context) => {
    const address = /^https:/i.test(text) ? clickable(text) : undefined;
    const isLong = escapeEntities(address ?? text).length > LONGEST_LINK;
    if (address !== undefined && !isLong) return address;
    context.addIssue(
      isLong ? `is longer than ${LONGEST_LINK} characters once encoded` : `must be ${LINK_FORM}`,
    );
    return z.NEVER;
  });

const timezone = z
  .string(expecting(ZONE_FORM))
  .trim()
  // As a list of zones shows them to people: "America / São Paulo".
  .transform((name) =>
    name
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .split('/')
      .map((part) => part.trim().replaceAll(' ', '_'))
      .join('/'),
  )
  .refine(isTimeZone, expecting(ZONE_FORM));

/** The fields of every type that people read. */
export const readerFields = {
  digest: optional(flag).describe(
    "Whether waiting events may share a message. Left out, the service's default holds.",
  ),
  timezone: optional(timezone).describe(`Times are shown in it: ${ZONE_FORM}. Left out, UTC.`),
  manage_url: optional(linkField).describe("The scheduler's page for these alerts, linked at their foot."),
};

/** These change how a message reads, and nothing of where it goes. */
export const DESCRIBING_FIELDS: readonly string[] = ['timezone', 'manage_url', 'unsubscribe_url'];

/** What any channel's settings may say of those who read it. */
export interface Reader {
  digest?: boolean | undefined;
  timezone?: string | undefined;
  manage_url?: string | undefined;
  unsubscribe_url?: string | undefined;
}
