import { z } from 'zod';
import { compiled } from '../base/compiled.js';
import { messageOf } from '../base/errors.js';
import { readScript } from './lua-source.js';
import type { Store } from './connection.js';

/** `texts` reach the script as they are, beside its input. */
export type Script<Input, Output> = (
  store: Store,
  input: Input,
  texts?: readonly string[],
) => Promise<Output>;

/**
 * An atomic step in Redis, named as `<folder>/<name>`; its file says what it takes and gives. Leave a field of the
 * input out rather than null, which Lua takes as true.
 */
export function defineScript<Input extends object, Output>(
  name: string,
  output: z.ZodType<Output>,
): Script<Input, Output> {
  let lua: string | undefined;

  async function run(store: Store, input: Input, texts: readonly string[]): Promise<Output> {
    const { redis, prefix, microseconds, mayOverfill, format } = store;
    if (!(name in redis)) redis.defineCommand(name, { lua: (lua ??= readScript(name)), numberOfKeys: 2 });
    const command: unknown = Reflect.get(redis, name);
    if (typeof command !== 'function') throw new Error(`The script ${name} is not defined.`);
    // A Cluster routes the call by these keys, which never exist. While their slot moves and each node has only some
    // of our keys, it refuses a call that names two missing keys, but would run one that names one.
    const keys = [`${prefix}:`, `${prefix}::`];
    const json = JSON.stringify(mayOverfill ? { ...input, mayOverfill } : input);
    const parameters = [...keys, json, format?.number ?? '', microseconds?.() ?? '', ...texts];
    const reply: unknown = await Reflect.apply(command, redis, parameters);
    return compiled(output).parse(JSON.parse(String(reply)));
  }

  return (store, input, texts = []) =>
    run(store, input, texts).catch(async (error: unknown) => {
      if (store.format === undefined || !messageOf(error).startsWith('FORMAT')) throw error;
      await store.format.reach();
      return run(store, input, texts);
    });
}

/** Lua has one kind of table, and writes an empty list as `{}`. */
export function luaList<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.union([z.array(item), z.strictObject({}).transform((): Item[] => [])]);
}

/** A value that Lua keeps as JSON text and hands back unread. */
export function jsonText<Value>(schema: z.ZodType<Value>): z.ZodType<Value> {
  return z
    .string()
    .transform((text, context): unknown => {
      try {
        return JSON.parse(text);
      } catch {
        // The parser's own message quotes the text.
        context.addIssue('is not JSON');
        return z.NEVER;
      }
    })
    .pipe(schema);
}
