import { z } from 'zod';
import { expecting } from '../../contract/fields.js';
import { optional } from '../optional.js';

const KEY_FORM = "the Integration Key of a service's Events API v2 integration: 32 letters and digits";
const REST_KEY_LENGTH = 20;

const routingKey = z
  .string(expecting(KEY_FORM))
  .trim()
  .regex(/^[A-Za-z\d]{32}$/, {
    error: ({ input }) =>
      input?.length === REST_KEY_LENGTH
        ? `seems to be a REST API key; send ${KEY_FORM}`
        : `must be ${KEY_FORM}`,
  })
  .describe(KEY_FORM);

function oneOf(words: readonly string[]): z.ZodType<string> {
  const form = `one of ${words.join(', ')}`;
  return z
    .string(expecting(form))
    .trim()
    .toLowerCase()
    .refine((word) => words.includes(word), expecting(form))
    .describe(form);
}

export const schema = z.strictObject({
  routing_key: routingKey,
  region: optional(oneOf(['us', 'eu'])),
  severity: optional(oneOf(['critical', 'error', 'warning', 'info'])),
});

export type PagerDutySettings = z.infer<typeof schema>;
