import type { z } from 'zod';
import { nullable } from '../contract/fields.js';

/** Unset is undefined, not null, so that it adds nothing to the JSON of a stored definition. */
export function optional<Output>(schema: z.ZodType<Output>): z.ZodType<Output | undefined> {
  return nullable(schema).transform((value) => value ?? undefined);
}
