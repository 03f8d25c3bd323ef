import { z } from 'zod';
import { RecurringError } from '../base/errors.js';
import { luaList } from './script.js';

// Redis serves nobody else while a script runs.
const MOST_PER_BATCH = 64;

/** What a script that works through a list answers: for each item a value, a fault that will recur, or trouble. */
export const batchResultsSchema = luaList(
  z.object({ value: z.unknown().optional(), fault: z.string().optional(), trouble: z.string().optional() }),
);
export type BatchResult = z.infer<typeof batchResultsSchema>[number];

/** Throws a `RecurringError` for a fault, and for a value that is not what it should be. */
export function valueOf<Value>(result: BatchResult | undefined, schema: z.ZodType<Value>): Value {
  if (result?.trouble !== undefined) throw new Error(result.trouble);
  if (result?.fault !== undefined) throw new RecurringError(`A script failed: ${result.fault}`);
  const parsed = schema.safeParse(result?.value);
  if (!parsed.success) throw new RecurringError('A record in Redis cannot be read');
  return parsed.data;
}

interface Batch<Call> {
  calls: Call[];
  results: Promise<BatchResult[]>;
}

/** For the hot path: calls that are made in one turn of the event loop go to Redis as one. Each fails alone. */
export function batched<Call, Value>(
  schema: z.ZodType<Value>,
  send: (calls: Call[]) => Promise<BatchResult[]>,
): (call: Call) => Promise<Value> {
  let open: Batch<Call> | undefined;

  function openBatch(): Batch<Call> {
    const calls: Call[] = [];
    const results = new Promise((resolve) => setImmediate(resolve)).then(() => {
      if (open?.calls === calls) open = undefined;
      return send(calls);
    });
    return { calls, results };
  }

  return async (call) => {
    const { calls, results } = (open ??= openBatch());
    const count = calls.push(call);
    if (count === MOST_PER_BATCH) open = undefined;
    return valueOf((await results)[count - 1], schema);
  };
}
