import { z } from 'zod';

const copies = new WeakMap<z.ZodType, z.ZodType>();

/**
 * The schema with code that zod has generated for it, which reads a good value several times faster. That is made at
 * its first use, so that a command does not pay for schemas that it never needs.
 */
export function compiled<Output>(schema: z.ZodType<Output>): z.ZodType<Output>;
export function compiled(schema: z.ZodType): z.ZodType {
  let copy = copies.get(schema);
  if (copy === undefined) copies.set(schema, (copy = z.compile(schema)));
  return copy;
}
