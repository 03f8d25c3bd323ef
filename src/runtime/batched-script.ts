import { z } from 'zod';
import type { Store } from './redis.js';
import { defineScript, type Script } from './script.js';

// Redis serves nobody else while a script runs.
const MOST_PER_BATCH = 64;

interface Waiting<Input, Output> {
  input: Input;
  resolve: (output: Output) => void;
  reject: (error: unknown) => void;
}

/**
 * A script for the hot path. Calls made in one turn of the event loop go to Redis as one, which runs `each` for each
 * of them in order, between `before` and `after`. A call that fails does so alone.
 */
export function defineBatchedScript<Input extends object, Output>(
  output: z.ZodType<Output>,
  lua: { before: string; each: string; after: string },
): Script<Input, Output> {
  const script = defineScript<Input[], ([true, Output] | [false, string])[]>(
    z.array(z.union([z.tuple([z.literal(true), output]), z.tuple([z.literal(false), z.string()])])),
    `${lua.before}
    local function one()\n${lua.each}\nend
    local inputs, results = input, {}
    for index, each in ipairs(inputs) do
      input = each
      local isDone, result = pcall(one)
      if not isDone then result = type(result) == 'table' and result.err or tostring(result) end
      results[index] = { isDone, result }
    end
    ${lua.after}
    return results`,
  );
  const batches = new WeakMap<Store, Waiting<Input, Output>[]>();

  async function send(store: Store, batch: Waiting<Input, Output>[]): Promise<void> {
    if (batches.get(store) === batch) batches.delete(store);
    try {
      const inputs = batch.map(({ input }) => input);
      (await script(store, inputs)).forEach((result, index) => {
        if (result[0]) batch[index]?.resolve(result[1]);
        else batch[index]?.reject(new Error(result[1]));
      });
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }

  function openBatch(store: Store): Waiting<Input, Output>[] {
    const batch: Waiting<Input, Output>[] = [];
    batches.set(store, batch);
    setImmediate(() => void send(store, batch));
    return batch;
  }

  return (store, input) =>
    new Promise((resolve, reject) => {
      const batch = batches.get(store) ?? openBatch(store);
      if (batch.push({ input, resolve, reject }) === MOST_PER_BATCH) batches.delete(store);
    });
}
