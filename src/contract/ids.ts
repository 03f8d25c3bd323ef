import { z } from 'zod';
import { invisibleIn } from '../base/characters.js';
import { looksLikeCredential } from './credentials.js';
import { expecting } from './fields.js';

const MOST_ID_LENGTH = 200;

function idSchema(owner: string, advice: string): z.ZodType<string, string | number> {
  return (
    z
      .union([z.string().trim(), z.number()], expecting(`a ${owner}'s id: a string or a whole number`))
      .refine((id) => typeof id === 'string' || Number.isInteger(id), 'must be a string or a whole number')
      .refine(
        (id) => typeof id === 'string' || Math.abs(id) <= Number.MAX_SAFE_INTEGER,
        'is too large for JSON to hold exactly; send it as a string',
      )
      .transform(String)
      .refine(
        (id) => id !== '' && id.length <= MOST_ID_LENGTH && !/[\p{Cc}\p{Cs}]/u.test(id),
        `must be 1 to ${MOST_ID_LENGTH} characters, none of them a control character`,
      )
      // Ids are shown and logged, so a URL or a bot token sent in place of one would be given away.
      .refine((id) => !looksLikeCredential(id), `looks like a URL or a token, not an id; ${advice}`)
  );
}

// An HTTP client would turn /v1/tenants/../deliveries into the whole fleet's.
export const isDots = (id: string): boolean => id === '.' || id === '..';
const DOTS = 'cannot be . or .., which no URL can carry';

/** Why no further channel may take this id. One that has it already keeps working. */
export function problemOfNewId(id: string): string | undefined {
  const invisible = invisibleIn(id);
  return isDots(id) ? DOTS : invisible && `has ${invisible}; type it again`;
}

export const channelIdSchema = idSchema('channel', 'send a definition, with an id of its own');
export const tenantIdSchema = idSchema('tenant', "send the customer's own id").refine(
  (id) => !isDots(id),
  DOTS,
);

/** The field of a result that has a tenant. */
export const shownTenant = z.string().optional().describe('Left out for what has no tenant.');
