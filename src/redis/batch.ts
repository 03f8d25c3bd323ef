import { z } from 'zod';
import { compiled } from '../base/compiled.js';
import { RecurringError } from '../base/errors.js';
import { luaList } from './script.js';

/** What a script that works through a list answers: for each item a value, a fault that will recur, or trouble. */
export const batchResultsSchema = luaList(
  z.object({ value: z.unknown().optional(), fault: z.string().optional(), trouble: z.string().optional() }),
);
export type BatchResult = z.infer<typeof batchResultsSchema>[number];

/** Throws a `RecurringError` for a fault, and for a value that is not what it should be. */
export function valueOf<Value>(result: BatchResult | undefined, schema: z.ZodType<Value>): Value {
  if (result?.trouble !== undefined) throw new Error(result.trouble);
  if (result?.fault !== undefined) throw new RecurringError(`A script failed: ${result.fault}`);
  const parsed = compiled(schema).safeParse(result?.value);
  if (!parsed.success) throw new RecurringError('A record in Redis cannot be read');
  return parsed.data;
}
