import { createHash } from 'node:crypto';
import { z } from 'zod';
import { messageOf } from './errors.js';
import { keysLua } from './keys.js';
import type { Store } from './redis.js';

// Times come from Redis, so that the fleet shares one clock.
const prelude = `
local call, prefix, input = redis.call, KEYS[1], cjson.decode(ARGV[1])
local clock = call('TIME')
local microseconds = clock[1] * 1000000 + clock[2]
local now = math.floor(microseconds / 1000)
${keysLua}
local function readFields(key, ...)
  local names, values, record = { ... }, call('HMGET', key, ...), {}
  for index = 1, #names do
    if values[index] then record[names[index]] = values[index] end
  end
  return record
end`;

export type Script<Input, Output> = (store: Store, input: Input) => Promise<Output>;

/**
 * An atomic step in Redis. Its Lua sees `input`, `now` in milliseconds and the key names, and what it
 * returns is checked against `output`. Leave a field of the input out rather than null: Lua takes null as true.
 */
export function defineScript<Input extends object, Output>(
  output: z.ZodType<Output>,
  lua: string,
): Script<Input, Output> {
  const source = `${prelude}\nlocal function main()\n${lua}\nend\nreturn cjson.encode((main()))`;
  const digest = createHash('sha1').update(source).digest('hex');
  return async ({ redis, prefix }, input) => {
    // The prefix goes as a key so that a Cluster routes the call to its slot.
    const parameters = [1, `${prefix}:`, JSON.stringify(input)] as const;
    let reply: unknown;
    try {
      reply = await redis.evalsha(digest, ...parameters);
    } catch (error) {
      if (!messageOf(error).startsWith('NOSCRIPT')) throw error;
      reply = await redis.eval(source, ...parameters);
    }
    return output.parse(JSON.parse(String(reply)));
  };
}

/** Lua has one kind of table, and writes an empty list as `{}`. */
export function luaList<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.union([z.array(item), z.strictObject({}).transform((): Item[] => [])]);
}

/** A value that Lua keeps as JSON text and hands back unread. */
export function jsonText<Value>(schema: z.ZodType<Value>): z.ZodType<Value> {
  return z
    .string()
    .transform((text): unknown => JSON.parse(text))
    .pipe(schema);
}
